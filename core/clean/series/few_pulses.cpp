#include "clean/series/few_pulses.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/fft.hpp"
#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"
#include "clean/series/pulse_pursuit.hpp"

namespace pleat {
namespace {

/// The harmonics of more turns stand apart, and are passed over as lines.
constexpr Count kFewTurns = 16;

/// The squares of the cosine transform's terms, by octave from half a turn over the series.
class Octaves {
 public:
  explicit Octaves(const Wave& series) {
    const RealFft fft(2 * series.size());
    FftBuffer buffer(fft.size());
    std::ranges::copy(series.values, buffer.values().begin());
    std::ranges::copy(series.values, buffer.values().rbegin());
    fft.forward(buffer);
    const std::span<const std::complex<float>> terms = buffer.spectrum();
    for (Count first = 1; first < series.size(); first *= 2) {
      WeightedMean own;
      for (const std::complex<double> term :
           terms.subspan(first, std::min(first, series.size() - first)))
        own.add(term.real() * term.real() + term.imag() * term.imag());
      all_.push_back({own.sum / static_cast<double>(fft.size()), own.count});
    }
  }

  [[nodiscard]] const std::vector<WeightedMean>& all() const { return all_; }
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
};

/// The likeliest pulses, with noise of any spectrum, if their likelihood is over `least`.
std::optional<PulsePursuit> best_pulses(const Wave& data, const Wave& level, double least) {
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
  return best;
}

}  // namespace

std::optional<std::vector<SlowPower>> noise_under_pulses(std::span<const BlockMean> nodes,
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

  const std::optional<PulsePursuit> best =
      best_pulses(data, level, as_noise.log_likelihood() + kMargin);
  if (!best || !best->repeats()) return std::nullopt;

  std::vector<SlowPower> noise;
  const Octaves left(best->left_by_finer_fit());
  for (const auto& [sum, count] : left.all()) {
    const double lowest = std::ldexp(0.5, static_cast<int>(noise.size()));
    // The pulses have no power beyond.
    if (lowest * best->width() > 2 * static_cast<double>(data.size())) break;
    noise.push_back({lowest + count / 4, variance * shown_variance(sum, count), count / 2});
  }
  return noise;
}

}  // namespace pleat
