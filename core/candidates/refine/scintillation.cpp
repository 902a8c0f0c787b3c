#include "candidates/refine/scintillation.hpp"

#include <algorithm>

#include "base/maths/moments.hpp"
#include "candidates/refine/band_template.hpp"

namespace pleat::refine {

Scintillation fit_scintillation(std::span<const SubbandFlux> subbands) {
  constexpr int kRounds = 40;
  constexpr double kMostCorrelation = 0.9;
  std::vector<SubbandFlux> live(subbands.begin(), subbands.end());
  std::erase_if(live, [](const SubbandFlux& own) { return !std::isfinite(own.variance); });
  WeightedMean usual;
  for (const SubbandFlux& own : live) usual.add(std::abs(own.flux));

  double level = usual.mean();
  double modulation = 0.3;  // the variance of a flux, over its square
  Scintillation fit;
  const auto expected = [&](const SubbandFlux& own) {
    return level * std::exp(fit.index.value * own.log_frequency);
  };
  for (int round = 0; round < kRounds; ++round) {
    Moments places;
    WeightedMean excess;
    double lever = 0;
    double squares = 0;
    double neighbours = 0;
    double last = 0;
    for (const SubbandFlux& own : live) {
      const double left = own.flux / expected(own) - 1;
      const double weight = 1 / (own.variance / std::pow(expected(own), 2) + modulation);
      places.add(own.log_frequency, weight);
      excess.add(left, weight);
      lever += weight * left * own.log_frequency;
      const double deviate = left * std::sqrt(weight);
      squares += deviate * deviate;
      neighbours += deviate * std::exchange(last, deviate);
    }
    const double middle = places.sum / places.count;
    const double step =
        std::clamp((lever - middle * excess.sum) / places.squares_about_mean(), -2.0, 2.0) / 2;
    fit.index.value = std::clamp(fit.index.value + step, -kSteepestFitted, kSteepestFitted);
    level *= std::exp(std::clamp(excess.mean() / 2 - step * middle, -1.0, 1.0));
    modulation *= std::clamp(squares / static_cast<double>(live.size() - 2), 0.25, 4.0);
    // Scintles that are wider than a sub-band leave fewer independent values.
    const double correlation = std::clamp(neighbours / squares, 0.0, kMostCorrelation);
    fit.index.error =
        std::sqrt((1 + correlation) / (1 - correlation) / places.squares_about_mean());
  }
  for (const SubbandFlux& own : subbands) {
    const double spread = modulation * std::pow(expected(own), 2);
    fit.fluxes.push_back(
        std::max(0.0, std::lerp(expected(own), own.flux, spread / (spread + own.variance))));
  }
  return fit;
}

}  // namespace pleat::refine
