#include "clean/series/slow_source.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <complex>
#include <numbers>

#include "base/maths/moments.hpp"

namespace pleat {
namespace {

/// Lags, as shares of the series. Some multiple of any period up to the longest lies between them.
constexpr Bounds<double> kLags{1 / 5.6, 1 / 2.7};
constexpr Count kFewestSums = 16;
constexpr double kSigmas = 3.5;
/// Red noise has several times as much in its trend as in the rest.
constexpr double kMostInTrend = 0.6;
/// Of the excess, at the lag: for a source that is certain, and for any.
constexpr Bounds<double> kMostLeft{0.1, 0.35};
constexpr double kHighestFrequency = 1.0 / 16;  // turns in a node, at which the noise is measured
/// Of the differences of neighbours, what interpolating between them may leave.
constexpr double kInterpolationShare = 0.15;

/// Values whose variance in white noise is that of one sample over their weight.
struct Weighted {
  double value = 0;
  double weight = 0;
};

/// The squares of sums, each scaled to the variance of a sample.
struct Squares {
  double sum = 0;
  double count = 0;  // of independent ones

  [[nodiscard]] double excess(double variance) const { return sum / variance - count; }
  [[nodiscard]] double scatter() const { return std::sqrt(2 * count); }
};

/// Of the sums of every `width` neighbours.
Squares squares_of(std::span<const Weighted> values, Count width) {
  Squares squares;
  WeightedMean total;
  for (Count i = 0; i < std::ssize(values); ++i) {
    total.add(values[i].value, values[i].weight);
    if (i >= width) total.add(values[i - width].value, -values[i - width].weight);
    if (total.count < 0.25) continue;
    squares = {squares.sum + total.sum * total.sum / total.count, squares.count + 1};
  }
  return {squares.sum / static_cast<double>(width), squares.count / static_cast<double>(width)};
}

std::vector<Weighted> differences(std::span<const BlockMean> nodes, double lag) {
  const auto whole = static_cast<Count>(lag);
  const double beyond = lag - static_cast<double>(whole);
  std::vector<Weighted> values;
  values.reserve(nodes.size());
  for (Count i = 0; i + whole + 1 < std::ssize(nodes); ++i) {
    const BlockMean near = nodes[i + whole];
    const BlockMean far = nodes[i + whole + 1];
    const bool is_whole = nodes[i].count > 0 && near.count > 0 && far.count > 0;
    values.push_back(
        {std::lerp<double>(near.mean, far.mean, beyond) - nodes[i].mean,
         is_whole ? 1 / (1 / nodes[i].count + (1 - beyond) / near.count + beyond / far.count) : 0});
  }
  return values;
}

}  // namespace

std::optional<SlowSource> SlowSource::find(std::vector<BlockMean> nodes, const Trend& trend,
                                           double variance) {
  const float mean = joined(nodes).mean;
  std::vector<Weighted> values;
  values.reserve(nodes.size());
  for (const BlockMean& node : nodes) values.push_back({node.mean - mean, node.count});
  Count width = 0;
  Squares best{0, 1};
  for (Count own = 1; own * kFewestSums <= std::ssize(nodes); own *= 4) {
    const Squares squares = squares_of(values, own);
    if (squares.excess(variance) / squares.scatter() > best.excess(variance) / best.scatter()) {
      best = squares;
      width = own;
    }
  }
  const double excess = best.excess(variance);
  const double in_trend = (trend.powers[0] + trend.powers[1] + trend.powers[2]) / variance;
  if (!(excess > kSigmas * best.scatter() && in_trend < kMostInTrend * (excess - in_trend)))
    return std::nullopt;

  const auto left_at = [&](double lag) {
    const Squares squares = squares_of(differences(nodes, lag), width);
    return squares.count * 4 > best.count ? squares.sum / squares.count : HUGE_VAL;
  };
  const auto count = static_cast<double>(nodes.size());
  const Count stride = ceil_div(width, 4);
  std::pair<double, double> least{HUGE_VAL, kLags.max * count};
  for (auto lag = static_cast<Count>(kLags.min * count);
       static_cast<double>(lag) <= kLags.max * count; lag += stride) {
    least = std::min(least, {left_at(static_cast<double>(lag)), static_cast<double>(lag)});
  }
  const auto reach = static_cast<double>(stride);
  const auto [lag, left] = boost::math::tools::brent_find_minima(left_at, least.second - reach,
                                                                 least.second + reach, 20);
  const double share_left = (left / variance - 1) * best.count / excess;
  if (!(share_left < kMostLeft.max)) return std::nullopt;
  return SlowSource(std::move(nodes), lag, share_left < kMostLeft.min);
}

std::vector<SlowPower> SlowSource::noise() const {
  const std::vector<Weighted> left = differences(nodes_, lag_);
  std::vector<SlowPower> powers;
  for (int harmonic = 0; harmonic < kHighestFrequency * lag_; ++harmonic) {
    const double frequency = (harmonic + 0.5) / lag_;
    std::complex<double> sum;
    double squares = 0;
    for (std::size_t i = 0; i < left.size(); ++i) {
      const double time = static_cast<double>(i) + 0.5;
      const double window = std::sin(std::numbers::pi * time / static_cast<double>(left.size()));
      sum += window * left[i].value * left[i].weight *
             std::polar(1.0, 2 * std::numbers::pi * frequency * time);
      squares += window * window * left[i].weight;
    }
    // At these frequencies, the difference has twice the power that it has on average.
    powers.push_back(
        {frequency * static_cast<double>(nodes_.size()), std::norm(sum) / squares / 2, 1});
  }
  return powers;
}

bool SlowSource::leaves_only(double variance) const {
  const std::vector<Weighted> left = differences(nodes_, lag_);
  const double sharpness = std::max(0.0, squares_of(differences(nodes_, 1), 1).excess(variance));
  for (Count width = 1; width * kFewestSums <= std::ssize(nodes_); width *= 4) {
    const Squares squares = squares_of(left, width);
    // Each node is in two differences, which widens the scatter.
    const double allowed = kSigmas * (1.2 * squares.scatter() + 1) +
                           kInterpolationShare * sharpness / static_cast<double>(width);
    if (!(squares.excess(variance) < allowed) ||
        squares.sum / variance < squares.count / 2 - squares.scatter())
      return false;
  }
  return true;
}

}  // namespace pleat
