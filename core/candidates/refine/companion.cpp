#include "candidates/refine/companion.hpp"

#include <algorithm>
#include <cmath>

namespace pleat::refine {

std::optional<Peak> find_companion(const Refinement& refined, double duration, double least) {
  constexpr Count kMostBins = 256;  // the work goes as their square
  const Count stored = std::ssize(refined.profile);
  const Count bins = std::min(stored, kMostBins);
  const Count rows = std::ssize(refined.time_phase) / stored;
  const Count joined = stored / bins;
  const float scale = 1 / std::sqrt(static_cast<float>(joined));
  // The source's own bins are left out, as its pulses vary.
  std::vector<float> plane(rows * bins);
  const float highest = std::ranges::max(refined.model);
  for (Count i = 0; i < rows * stored; ++i) {
    if (refined.model[i % stored] <= highest / 50)
      plane[i / joined] += scale * refined.time_phase[i];
  }

  std::optional<Peak> best;
  std::vector<float> sums(2 * bins + 1);
  // In bins over the observation. With less drift, it would be a part of the profile.
  const auto slowest =
      static_cast<Count>(std::ceil(4 * refined.ducy.value * static_cast<double>(bins)));
  for (Count drift = -bins; drift <= bins; ++drift) {
    if (std::abs(drift) < slowest) continue;
    std::ranges::fill(sums, 0.0F);
    for (Count r = 0; r < rows; ++r) {
      const Count shift = ((2 * r + 1) * (drift + 2 * rows * bins) + rows) / (2 * rows) % bins;
      const float* row = &plane[r * bins];
      for (Count b = shift; b < bins; ++b) sums[b - shift + 1] += row[b];
      for (Count b = 0; b < shift; ++b) sums[b + bins - shift + 1] += row[b];
    }
    for (Count b = 1; b <= bins; ++b) sums[b + bins] = sums[b];
    for (Count b = 0; b < 2 * bins; ++b) sums[b + 1] += sums[b];
    for (Count width = 1; 4 * width < std::abs(drift) && 8 * width <= bins; width *= 2) {
      const double noise = std::sqrt(static_cast<double>(rows * width));
      for (Count b = 0; b < bins; ++b) {
        if (!(sums[b + width] - sums[b] > least * noise)) continue;
        least = (sums[b + width] - sums[b]) / noise;
        const double turns = static_cast<double>(drift) / static_cast<double>(bins);
        best = {.period = 1 / (1 / refined.period.value - turns / duration),
                .snr = static_cast<float>(least),
                .width = width,
                .bins = bins,
                .first_bin = b};
      }
    }
  }
  return best;
}

}  // namespace pleat::refine
