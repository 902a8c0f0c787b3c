#include "candidates/refine/noise_spectrum.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"

namespace pleat::refine {
namespace {

constexpr double kClearlyRed = 1.3;  // times the white level; from there on any rise is believed

/// Harmonics that share a level.
struct NoisePool {
  double sum = 0;
  std::vector<Count> members;

  [[nodiscard]] double size() const { return static_cast<double>(members.size()); }
  [[nodiscard]] double level() const { return sum / size(); }
};

}  // namespace

NoiseSpectrum smooth_noise(std::vector<double> powers, double draws) {
  const auto count = static_cast<double>(powers.size());
  std::vector<double> weights(powers.size());
  std::vector<NoisePool> pools;  // from the highest harmonics down
  for (Count end = std::ssize(powers), begin = 0; end > 0; end = begin) {
    begin = end * 3 / 4;
    std::vector<double> present(powers.begin() + begin, powers.begin() + end);
    std::erase_if(present, [](double power) { return !(power > 0); });
    if (present.empty()) continue;
    const double usual = median_of(std::move(present), Middle::upper);

    NoisePool band;
    for (Count i = begin; i < end; ++i) {
      if (is_shown_in_series(gain_of_variance(powers[i] / usual, 2 * draws), count)) {
        weights[i] = 1 / powers[i];
      } else if (powers[i] > 0) {
        band.sum += powers[i];
        band.members.push_back(i);
      }
    }
    const auto rises = [&](const NoisePool& above) {
      const bool red = above.level() > kClearlyRed * pools.front().level();
      const double both = draws / (1 / band.size() + 1 / above.size());
      return red ? band.level() > above.level()
                 : is_shown(gain_of_variance(band.level() / above.level(), 2 * both),
                            std::log2(count));
    };
    if (pools.empty() || rises(pools.back())) pools.emplace_back();
    pools.back().sum += band.sum;
    pools.back().members.insert(pools.back().members.end(), band.members.begin(),
                                band.members.end());
  }
  for (const NoisePool& pool : pools) {
    for (const Count i : pool.members) weights[i] = 1 / pool.level();
  }
  return {std::move(powers), draws, std::move(weights)};
}

double gaussian_deviate(double snr, const Filter& filter, const NoiseSpectrum& noise) {
  double variance = 0;
  double squares = 0;
  for (Count i = 0; i < std::ssize(filter.taps); ++i) {
    const double part = filter.taps[i] * filter.taps[i] * noise.powers[i] / 2;
    variance += part;
    squares += part * part;
  }
  // Student's t, with Satterthwaite's degrees of freedom.
  const double freedom = 2 * noise.draws * variance * variance / squares;
  return std::sqrt(freedom * std::log1p(snr * snr / (std::max(variance, 1.0) * freedom)));
}

}  // namespace pleat::refine
