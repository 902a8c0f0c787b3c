#include "clean/series/slow_source.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <map>
#include <numbers>

#include "base/maths/fft.hpp"
#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"
#include "clean/series/pulse_pursuit.hpp"

namespace pleat {
namespace {

/// The harmonics of more turns stand apart, and are passed over as lines.
constexpr Count kFewTurns = 16;
constexpr Count kCombHarmonics = 6;  // a sharper profile is fitted as pulses

/// The squares of the cosine transform's terms, by octave from half a turn over the series.
class Octaves {
 public:
  explicit Octaves(const Wave& series) {
    thread_local std::map<Count, RealFft>
        plans;  // making one takes longer than most of these tests
    const RealFft& fft = plans.try_emplace(series.size(), 2 * series.size()).first->second;
    FftBuffer buffer(fft.size());
    std::ranges::copy(series.values, buffer.values().begin());
    std::ranges::copy(series.values, buffer.values().rbegin());
    fft.forward(buffer);
    const std::span<const std::complex<float>> terms = buffer.spectrum();
    for (Count k = 1; k < series.size(); ++k) {
      if (k >> all_.size() > 0) all_.emplace_back();
      const double square =
          std::norm(std::complex<double>(terms[k])) / static_cast<double>(fft.size());
      all_.back().add(square);
      if (k >= 4) strongest_ = std::max(strongest_, {square, static_cast<double>(k) / 2});
    }
  }

  [[nodiscard]] const std::vector<WeightedMean>& all() const { return all_; }
  /// In turns over the series, from two up.
  [[nodiscard]] double strongest() const { return strongest_.second; }
  /// Of noise that has any level in each octave, over white noise.
  [[nodiscard]] double red_gain() const {
    double gain = 0;
    for (const WeightedMean& own : all_) {
      const double cost = 1 + cost_of(std::sqrt(own.count));
      gain += std::max(0.0, gain_of_variance(own.mean(), own.count) - cost);
    }
    return gain;
  }
  [[nodiscard]] double log_likelihood() const {
    double squares = 0;
    for (const WeightedMean& own : all_) squares += own.sum;
    return red_gain() - squares / 2;
  }

 private:
  std::vector<WeightedMean> all_;
  std::pair<double, double> strongest_;  // its square, and its turns
};

/// A source, with noise of any spectrum.
struct Rival {
  double log_likelihood = -HUGE_VAL;  // less its cost
  Wave left;
  double highest = 0;  // turns over the series, beyond which it has no power
};

/// One steady profile, of about so many turns.
Rival as_comb(const Wave& data, const Wave& level, double turns) {
  std::vector<Wave> waves(2 * kCombHarmonics + 1, level);
  const auto fit_at = [&](double own) {
    const double rate = 2 * std::numbers::pi * own / static_cast<double>(data.size());
    for (Count i = 0; i < data.size(); ++i) {
      const std::complex<double> step = std::polar(1.0, rate * static_cast<double>(i));
      std::complex<double> value = level.values[i];
      for (Count h = 0; h < kCombHarmonics; ++h) {
        value *= step;
        waves[2 * h].values[i] = value.real();
        waves[2 * h + 1].values[i] = value.imag();
      }
    }
    return fit_waves(data, std::ssize(waves), [&](Count i) -> const Wave& { return waves[i]; });
  };
  const auto squares_at = [&](double own) {
    const Wave left = fit_at(own).left;
    return left.dot(left);
  };
  turns =
      boost::math::tools::brent_find_minima(squares_at, std::max(turns - 0.6, 2.0), turns + 0.6, 16)
          .first;
  const WaveFit fit = fit_at(turns);
  double cost = cost_of(kFewTurns * std::sqrt(data.dot(data) - fit.left.dot(fit.left)));
  for (Count i = 0; i < 2 * kCombHarmonics; i += 2)
    cost += cost_of(std::max(
        4.0, std::pow(std::hypot(fit.heights[i], fit.heights[i + 1]), 2) * waves[i].dot(waves[i])));
  return {Octaves(fit.left).log_likelihood() - cost, fit.left, kCombHarmonics * turns};
}

/// Pulses that may each have another height, unless they are less likely than `least`.
Rival as_pulses(const Wave& data, const Wave& level, double least) {
  const auto size = static_cast<double>(data.size());
  std::optional<PulsePursuit> best;
  for (int step = 2; std::exp2(step / 2.0) < size / 4; ++step) {
    PulsePursuit own(data, level, std::exp2(step / 2.0));
    while (own.pulses() < kFewTurns && own.add_pulse()) {
      const double likelihood =
          Octaves(own.left()).log_likelihood() - own.cost() - cost_of(std::log2(size));
      if (!(likelihood > least)) continue;
      least = likelihood;
      best = own;
    }
  }
  if (!best || !best->repeats()) return {};
  return {least, best->left_by_finer_fit(), 2 * size / best->width()};
}

}  // namespace

std::optional<std::vector<SlowPower>> noise_under_slow_source(std::span<const BlockMean> nodes,
                                                              double variance) {
  if (!(variance > 0)) return std::nullopt;
  Wave level;
  Wave data;
  for (const BlockMean& node : nodes) {
    level.values.push_back(std::sqrt(node.count / variance));
    data.values.push_back(node.count > 0 ? level.values.back() * node.mean : 0);
  }
  data.add(level, -data.dot(level) / level.dot(level));
  const Octaves as_noise(data);
  // Two turns or more have little of their power in the first two octaves. Drifts have most.
  if (!is_shown(as_noise.red_gain()) || 2 * (as_noise.all()[0].sum + as_noise.all()[1].sum) >
                                            data.dot(data) - static_cast<double>(data.size()))
    return std::nullopt;

  const double least = as_noise.log_likelihood() + kMargin;
  Rival best;
  if (as_noise.strongest() <= kFewTurns) best = as_comb(data, level, as_noise.strongest());
  if (Rival other = as_pulses(data, level, std::max(least, best.log_likelihood));
      other.log_likelihood > best.log_likelihood)
    best = std::move(other);
  if (!(best.log_likelihood > least)) return std::nullopt;

  std::vector<SlowPower> noise;
  const Octaves left(best.left);
  for (const auto& [sum, count] : left.all()) {
    const double lowest = std::ldexp(0.5, static_cast<int>(noise.size()));
    if (lowest > best.highest) break;
    noise.push_back({lowest + count / 4, variance * shown_variance(sum, count), count / 2});
  }
  return noise;
}

}  // namespace pleat
