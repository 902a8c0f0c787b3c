#include "results/burst_lists.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/candidates_csv.hpp"

namespace pleat {
namespace {

constexpr double kBoxcarOfFwhm = 1.19;  // that best suits a Gaussian

std::vector<const Burst*> bursts_to_hand_on(const Findings& findings) {
  std::vector<const Burst*> chosen;
  for (const Burst& burst : findings.bursts) {
    if (burst.verdict.without(Flag::pulsar).is_clear()) chosen.push_back(&burst);
  }
  return chosen;
}

double boxcar_samples(const Burst& burst, const SeriesHeader& header) {
  return std::max(kBoxcarOfFwhm * burst.width.value / header.shape.tsamp, 1.0);
}

}  // namespace

std::string singlepulse_text(const Findings& findings) {
  std::vector<const Burst*> bursts = bursts_to_hand_on(findings);
  std::ranges::stable_sort(bursts, {}, [](const Burst* own) { return own->time.value; });
  std::string text = "# DM      Sigma      Time (s)     Sample    Downfact\n";
  for (const Burst* own : bursts) {
    const SeriesHeader& header = findings.header(own->series);
    const double time = header.start + own->time.value;
    text += fmt::format("{:7.2f} {:7.2f} {:13.6f} {:10.0f}     {:3.0f}\n", own->dm.value, own->snr,
                        time, std::floor(time / header.shape.tsamp), boxcar_samples(*own, header));
  }
  return text;
}

std::string fetch_csv(const Findings& findings) {
  std::string text = "file,snr,stime,width,dm,label,chan_mask_path,num_files\n";
  for (const Burst* own : bursts_to_hand_on(findings)) {
    const SeriesHeader& header = findings.header(own->series);
    text += fmt::format("{},{:.2f},{:.6f},{:.0f},{:.7g},0,,{}\n", csv_path(header.path), own->snr,
                        header.start + own->time.value, std::log2(boxcar_samples(*own, header)),
                        own->dm.value, findings.channelised_files.size());
  }
  return text;
}

}  // namespace pleat
