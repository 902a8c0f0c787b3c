#include "candidates/sift/sifting.hpp"

#include <algorithm>
#include <cmath>

#include "candidates/judge.hpp"
#include "candidates/sift/families.hpp"
#include "candidates/sift/known.hpp"
#include "plan/skew.hpp"

namespace pleat {
namespace {

std::vector<Candidate> sift_as_gaussian(const Findings& findings, const Settings& settings,
                                        const std::vector<KnownPulsar>& catalogue) {
  // The search cannot tell closer peaks apart. The lower limit bounds the groups within a radius.
  const double radius = settings.sift.radius;
  const double core = std::clamp(settings.threshold.peak_radius, radius / 20, radius);
  const PeakGroups groups(findings, core, settings.threshold.least_snr());
  std::vector<Candidate> candidates = find_families(groups, findings, settings);
  flag_known(candidates, findings, catalogue);
  return candidates;
}

// In skewed noise, a few counts in a narrow boxcar have a high S/N but mean little. So peaks are
// compared by how rare they are.
std::vector<Candidate> sift_peaks(const Findings& findings, const Settings& settings,
                                  const std::vector<KnownPulsar>& catalogue) {
  const auto is_skewed = [](const SeriesCondition& own) { return own.condition.skew > 0; };
  if (std::ranges::none_of(findings.conditions, is_skewed))
    return sift_as_gaussian(findings, settings, catalogue);

  const auto convert = [&](Count series, Peak& peak, double (*from)(double, double)) {
    const Condition* condition = findings.condition(series);
    peak.snr = static_cast<float>(
        from(peak.snr, boxcar_skew(condition != nullptr ? condition->skew : 0, peak.duty_cycle())));
  };
  Findings by_rarity = findings;
  for (SeriesPeak& own : by_rarity.peaks) convert(own.series, own.peak, deviate_of);
  std::vector<Candidate> candidates = sift_as_gaussian(by_rarity, settings, catalogue);
  for (Candidate& own : candidates) convert(own.series, own.peak, snr_as_rare_as);
  return candidates;
}

void add_subtracted(Findings& findings, std::span<const BrightSource> sources,
                    const std::vector<KnownPulsar>& catalogue) {
  for (const BrightSource& source : sources) {
    std::vector<SeriesPeak> peaks = source.peaks;
    std::erase_if(peaks, [&](const SeriesPeak& own) { return !findings.inputs.at(own.series); });
    if (peaks.empty()) continue;
    std::vector<Candidate> added{{.series = peaks[0].series,
                                  .peak = peaks[0].peak,
                                  .motion = peaks[0].motion,
                                  .peak_count = std::ssize(peaks),
                                  .subtracted = true}};
    for (const SeriesPeak& own : peaks)
      added[0].snr_by_dm.emplace_back(findings.header(own.series).dm.value_or(0), own.peak.snr);
    keep_best_of_each_dm(added[0].snr_by_dm);
    flag_known(added, findings, catalogue);

    std::vector<Candidate>& all = findings.candidates;
    const Count place =
        std::ranges::find_if(
            all, [&](const Candidate& own) { return own.peak.snr < peaks[0].peak.snr; }) -
        all.begin();
    for (Candidate& own : all) {
      if (own.harmonic && own.harmonic->parent > place) ++own.harmonic->parent;
    }
    all.insert(all.begin() + place, std::move(added[0]));
    findings.peaks.insert(findings.peaks.end(), peaks.begin(), peaks.end());
  }
  if (!sources.empty()) std::ranges::stable_sort(findings.peaks, {}, &SeriesPeak::series);
}

}  // namespace

void sift(Findings& findings, const Settings& settings, const std::vector<KnownPulsar>& catalogue,
          std::span<const BrightSource> subtracted) {
  findings.candidates = sift_peaks(findings, settings, catalogue);
  add_subtracted(findings, subtracted, catalogue);
  const Judge judge(findings, settings);
  for (Candidate& candidate : findings.candidates) candidate.verdict = judge(candidate);
}

}  // namespace pleat
