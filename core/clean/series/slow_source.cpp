#include "clean/series/slow_source.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/maths/fft.hpp"
#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/moments.hpp"

namespace pleat {
namespace {

/// The harmonics of more turns stand apart, and are passed over as lines.
constexpr Count kMostPulses = 16;
constexpr Count kPlacesInWidth = 8;

/// Over some of the nodes, and 0 elsewhere. Each value is in units of its node's white noise.
struct Wave {
  Count first = 0;
  std::vector<double> values;

  [[nodiscard]] double dot(const Wave& other) const {
    const Count begin = std::max(first, other.first);
    const Count end = std::min(first + std::ssize(values), other.first + std::ssize(other.values));
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Count i = begin; i < end; ++i) sum += values[i - first] * other.values[i - other.first];
    return sum;
  }
};

/// What the best sum of some waves leaves of the data, and the height of each in it.
struct Fit {
  Wave left;
  std::vector<double> heights;
};

Fit fit_waves(const Wave& data, std::span<const Wave* const> waves) {
  const Count count = std::ssize(waves);
  const auto at = [&](Count i) -> const Wave& { return i < count ? *waves[i] : data; };
  const std::vector<double> shares =
      remainders(count + 1, [&](Count i, Count j) { return at(i).dot(at(j)); }).back().shares;
  Fit fit{data};
  for (Count s = 0; s < count; ++s) {
    fit.heights.push_back(-shares[s]);
    for (Count i = 0; i < std::ssize(at(s).values); ++i)
      fit.left.values[at(s).first + i] += shares[s] * at(s).values[i];
  }
  return fit;
}

/// The squares of the cosine transform's terms, by octave from half a turn over the series.
class Octaves {
 public:
  Octaves(const Wave& series, const RealFft& fft) {
    FftBuffer buffer(fft.size());
    std::ranges::copy(series.values, buffer.values().begin());
    std::ranges::copy(series.values, buffer.values().rbegin());
    fft.forward(buffer);
    const Count size = std::ssize(series.values);
    for (Count first = 1; first < size; first *= 2) {
      WeightedMean& own = octaves_.emplace_back();
      for (Count k = first; k < std::min(2 * first, size); ++k)
        own.add(std::norm(std::complex<double>(buffer.spectrum()[k])) /
                static_cast<double>(fft.size()));
    }
  }

  [[nodiscard]] const std::vector<WeightedMean>& all() const { return octaves_; }
  /// Of noise that has any level in each octave, over white noise. Each level costs a little.
  [[nodiscard]] double red_gain() const {
    double gain = 0;
    for (const WeightedMean& own : octaves_)
      gain += std::max(0.0,
                       gain_of_variance(own.mean(), own.count) - cost_of(std::sqrt(own.count)) - 1);
    return gain;
  }
  [[nodiscard]] double log_likelihood() const {
    double squares = 0;
    for (const WeightedMean& own : octaves_) squares += own.sum;
    return red_gain() - squares / 2;
  }

 private:
  std::vector<WeightedMean> octaves_;
};

/// Gaussians of one width, which are added one by one where the most is left.
class Pursuit {
 public:
  /// `level` is the wave of a constant. `width` is in nodes, at half maximum.
  Pursuit(const Wave& data, const Wave& level, double width)
      : data_(data), level_(level), width_(width), fit_(fit_waves(data, std::array{&level})) {
    const Count stride = std::max<Count>(1, std::llround(width / kPlacesInWidth));
    const std::vector<double> gaussian = kernel(0);
    for (Count centre = 0; centre < std::ssize(data.values); centre += stride) {
      const Wave& own = waves_.emplace_back(placed(gaussian, centre));
      centres_.push_back(centre);
      norms_.push_back(std::sqrt(own.dot(own) - std::pow(own.dot(level), 2) / level.dot(level)));
    }
  }

  /// False if no further pulse is shown. The others then move to suit it.
  bool add_pulse() {
    const auto [snr, place] = best_place(fit_.left, {0, std::ssize(waves_)});
    if (std::ssize(chosen_) == kMostPulses || !(gain_of(snr) > cost(snr))) return false;
    chosen_.push_back(place);
    refit();
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      Wave with_it = fit_.left;
      const Wave& own = waves_[chosen_[i]];
      for (Count j = 0; j < std::ssize(own.values); ++j)
        with_it.values[own.first + j] += fit_.heights[i] * own.values[j];
      chosen_[i] = best_place(with_it, {std::max<Count>(chosen_[i] - kPlacesInWidth, 0),
                                        std::min(chosen_[i] + kPlacesInWidth, std::ssize(waves_))})
                       .second;
    }
    refit();
    return true;
  }

  [[nodiscard]] Count pulses() const { return std::ssize(chosen_); }
  [[nodiscard]] const Wave& left() const { return fit_.left; }
  [[nodiscard]] double cost() const {
    double sum = 0;
    std::vector<double> times;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      sum += cost(fit_.heights[i] * norms_[chosen_[i]]);
      times.push_back(static_cast<double>(centres_[chosen_[i]]));
    }
    // A pulse that keeps step with the two before it had one width to choose from.
    std::ranges::sort(times);
    for (std::size_t i = 2; i < times.size(); ++i) {
      if (std::abs(times[i] - 2 * times[i - 1] + times[i - 2]) < width_ / 2)
        sum -= cost_of(places());
    }
    return sum;
  }

  /// With the time and the width of each pulse free as well.
  [[nodiscard]] Wave left_by_finer_fit() const {
    std::vector<Wave> all{level_};
    for (const int order : {0, 1, 2}) {
      for (const Count place : chosen_) all.push_back(placed(kernel(order), centres_[place]));
    }
    std::vector<const Wave*> waves;
    waves.reserve(all.size());
    for (const Wave& own : all) waves.push_back(&own);
    return fit_waves(data_, waves).left;
  }

 private:
  [[nodiscard]] double places() const { return static_cast<double>(data_.values.size()) / width_; }
  /// The brighter a pulse is, the more times and heights can be told from its own.
  [[nodiscard]] double cost(double snr) const {
    return cost_of(places() * std::max(snr * snr / 4, 4.0));
  }

  /// A Gaussian, times a power of the time from its middle.
  [[nodiscard]] std::vector<double> kernel(int order) const {
    const auto reach = static_cast<Count>(1.7 * width_);
    std::vector<double> values;
    for (Count i = -reach; i <= reach; ++i) {
      const double time = static_cast<double>(i) / width_;
      values.push_back(std::pow(time, order) * std::exp2(-4 * time * time));
    }
    return values;
  }

  [[nodiscard]] Wave placed(std::span<const double> kernel, Count centre) const {
    const Count start = centre - std::ssize(kernel) / 2;
    Wave own{std::max<Count>(start, 0)};
    own.values.resize(std::min(start + std::ssize(kernel), std::ssize(data_.values)) - own.first);
    for (Count i = 0; i < std::ssize(own.values); ++i)
      own.values[i] = kernel[own.first + i - start] * level_.values[own.first + i];
    return own;
  }

  /// After its S/N.
  [[nodiscard]] std::pair<double, Count> best_place(const Wave& series, Interval places) const {
    const double mean = series.dot(level_) / level_.dot(level_);
    std::pair<double, Count> best{0, places.begin};
    for (Count i = places.begin; i < places.end; ++i) {
      if (norms_[i] > 0)
        best =
            std::max(best, {(waves_[i].dot(series) - mean * waves_[i].dot(level_)) / norms_[i], i});
    }
    return best;
  }

  void refit() {
    std::vector<const Wave*> waves;
    waves.reserve(chosen_.size() + 1);
    for (const Count place : chosen_) waves.push_back(&waves_[place]);
    waves.push_back(&level_);
    fit_ = fit_waves(data_, waves);
  }

  const Wave& data_;
  const Wave& level_;
  double width_;
  Fit fit_;
  std::vector<Wave> waves_;  // by place
  std::vector<Count> centres_;
  std::vector<double> norms_;  // of each wave, less its mean
  std::vector<Count> chosen_;  // places
};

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
  data = fit_waves(data, std::array<const Wave*, 1>{&level}).left;
  const auto size = static_cast<double>(nodes.size());
  thread_local std::map<Count, RealFft> plans;  // making one takes longer than most of these tests
  const RealFft& fft = plans.try_emplace(std::ssize(nodes), 2 * std::ssize(nodes)).first->second;
  const Octaves as_noise(data, fft);
  // Two turns or more have little of their power in the first two octaves. Drifts have most.
  if (!is_shown(as_noise.red_gain()) ||
      as_noise.all()[0].sum + as_noise.all()[1].sum > (data.dot(data) - size) / 2)
    return std::nullopt;

  double best = as_noise.log_likelihood() + kMargin;
  std::optional<std::vector<SlowPower>> noise;
  for (int step = 2; std::exp2(step / 2.0) < size / 4; ++step) {
    const double width = std::exp2(step / 2.0);
    for (Pursuit pursuit(data, level, width); pursuit.add_pulse();) {
      const double own =
          Octaves(pursuit.left(), fft).log_likelihood() - pursuit.cost() - cost_of(std::log2(size));
      if (pursuit.pulses() < 2 || !(own > best)) continue;
      best = own;
      noise.emplace();
      const Octaves left(pursuit.left_by_finer_fit(), fft);
      for (const auto& [sum, count] : left.all()) {
        // The pulses have no power beyond.
        if (count / 4 > size / width) break;
        noise->push_back({0.75 * count, variance * shown_variance(sum, count), count / 2});
      }
    }
  }
  return noise;
}

}  // namespace pleat
