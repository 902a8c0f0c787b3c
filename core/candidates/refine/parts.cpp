#include "candidates/refine/parts.hpp"

#include <algorithm>

namespace pleat::refine {
namespace {

constexpr Count kBandParts = 6;  // the best one in so many sub-bands is left out
constexpr Count kFewestSubbands = 8;

/// The S/N without the `count` best parts, or NaN if no others have data.
double snr_without_best(std::span<const Part> all, Count count) {
  std::vector<Part> parts(all.begin(), all.end());
  std::ranges::sort(parts, std::greater(), &Part::signal);
  Part rest;
  for (Count i = count; i < std::ssize(parts); ++i)
    rest = {rest.signal + parts[i].signal, rest.share + parts[i].share};
  return rest.share > 0.01 ? rest.snr() : NAN;
}

}  // namespace

void weigh_parts(std::span<const Part> subints, std::span<const Part> subbands,
                 Refinement& refined) {
  for (const Part& part : subints) refined.subint_snrs.push_back(static_cast<float>(part.snr()));
  refined.snr_other_times = snr_without_best(subints, kLonePulses);
  // Flagged sub-bands have next to no noise.
  const Count live = std::ranges::count_if(subbands, [&](const Part& part) {
    return part.share * static_cast<double>(subbands.size()) > 0.1;
  });
  if (live >= kFewestSubbands)
    refined.snr_other_freqs = snr_without_best(subbands, ceil_div(live, kBandParts));
}

}  // namespace pleat::refine
