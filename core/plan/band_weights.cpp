#include "plan/band_weights.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/moments.hpp"
#include "base/numbers.hpp"

namespace pleat {

// Weights are a direction, and a source keeps the cosine of the angle to its own. As the index
// falls, that direction turns at the rate of the spread of ln f. So the weightings lie evenly along
// its path, and no source is further from one than half a step.
std::vector<double> spectral_indices(std::span<const double> frequencies) {
  constexpr Count kSteps = 60;
  constexpr double kStep = kSteepestIndex / kSteps;
  const double lowest = std::ranges::min(frequencies);
  std::vector<double> angles{0};
  for (Count step = 0; step < kSteps; ++step) {
    Moments logs;
    for (const double frequency : frequencies) {
      const double log = std::log(frequency / lowest);
      logs.add(log, std::exp(2 * kStep * (static_cast<double>(step) + 0.5) * log));
    }
    angles.push_back(angles.back() - kStep * std::sqrt(std::max(0.0, logs.variance())));
  }
  const double widest = std::acos(kKeptByWeights);
  if (!(angles.back() > widest)) return {0};

  const double count = std::ceil(angles.back() / (2 * widest));
  std::vector<double> indices(static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const double angle = (static_cast<double>(i) + 0.5) / count * angles.back();
    const auto steps =
        static_cast<double>(std::ranges::lower_bound(angles, angle) - angles.begin());
    indices[i] = steps * kSteepestIndex / kSteps;
  }
  return indices;
}

}  // namespace pleat
