#include "points/noise.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "points/robust_fit.hpp"

namespace pleat::points {
namespace {

/// From errors that are believed, unless they are nearly 0, to errors that mean nothing.
constexpr std::array kJitters{0.01, 1.0, 100.0};
constexpr std::array kOutlierShares{0.0, 0.005, 0.03, 0.15};
constexpr double kMostRed = 1e4;
constexpr double kMostRedPoints = 4096;  // that red noise is fitted to; more are coadded

/// The best noise so far for some values.
class NoiseChoice {
 public:
  NoiseChoice(const Points& points, std::span<const double> values, const Noise& first)
      : points_(points), values_(values) {
    improves(first);
  }

  bool improves(const Noise& noise) {
    constexpr double kWorthwhile = 0.3;  // gain
    const Whitener whitener(points_, noise);
    std::vector<double> columns(2 * values_.size(), 1);
    std::ranges::copy(values_, columns.begin());
    whitener.apply(columns);
    const std::span both(columns);
    RobustFit fit(both.last(values_.size()), both.first(values_.size()), noise.outliers);
    if (!(fit.log_likelihood + whitener.log_scale() > log_likelihood + kWorthwhile)) return false;
    best = noise;
    weights_ = std::move(fit.weights);
    log_likelihood = fit.log_likelihood + whitener.log_scale();
    return true;
  }

  void choose_white() {
    const auto choose = [&](double Noise::*member, std::span<const double> choices) {
      const Noise before = best;
      for (Noise noise = before; const double choice : choices) {
        noise.*member = choice;
        if (choice != before.*member) improves(noise);
      }
    };
    choose(&Noise::outliers, kOutlierShares);
    choose(&Noise::jitter, kJitters);
    for (int round = 0; round < 2 && best.red > 0 && best.outliers > 0; ++round) improves(wary());
  }

  /// The best, with less trust in the points that it takes for outliers.
  [[nodiscard]] Noise wary() const {
    Noise noise = best;
    noise.trust = weights_;
    for (double& own : noise.trust) own = std::min(4 * own * own, 1.0);
    return noise;
  }

  Noise best;
  double log_likelihood = -HUGE_VAL;

 private:
  const Points& points_;
  std::span<const double> values_;
  std::vector<double> weights_;  // in the fit of the best
};

Noise with_red(const Points& points, std::span<const double> values, Noise noise) {
  const std::vector<double>& times = points.times;
  const double span = times.back() - times.front();
  constexpr std::size_t kFewestRelated = 4;
  double shortest = span;
  for (std::size_t i = kFewestRelated; i < times.size(); ++i)
    shortest = std::min(shortest, (times[i] - times[i - kFewestRelated]) / 2);
  shortest = std::max(shortest, span * 1e-7);

  noise.red = 1;
  noise.time = span;
  NoiseChoice choice(points, values, noise);
  while ((noise.time /= 6) >= shortest) choice.improves(noise);
  // The last two follow the ridge on which the power at high frequencies stays the same.
  constexpr std::array<std::array<double, 2>, 6> kMoves{
      {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 0.67}, {-1, -0.67}}};
  for (const double factor : {4.0, 1.6}) {
    for (std::size_t move = 0, failed = 0; failed < kMoves.size();) {
      Noise next = choice.best;
      next.red = std::min(next.red * std::pow(factor, kMoves[move][0]), kMostRed);
      next.time = std::clamp(next.time * std::pow(factor, kMoves[move][1]), shortest, span);
      failed = choice.improves(next) ? 0 : failed + 1;
      if (failed > 0) move = (move + 1) % kMoves.size();
    }
    choice.choose_white();
  }
  return choice.best;
}

}  // namespace

// The wander and its slope are in units in which both have the same variance.
Whitener::Whitener(const Points& points, const Noise& noise)
    : noise_(noise), weights_(points.times.size()), scales_(points.times.size()) {
  const Count count = std::ssize(weights_);
  const double prior = noise.red * noise.red;
  std::array<double, 3> known{};  // what the points so far take from the state's covariance
  steps_.reserve(prior > 0 ? count : 0);
  for (Count i = 0; i < count; ++i) {
    double variance = (1 / points.weights[i] + noise.jitter) / (1 + noise.jitter);
    weights_[i] = 1 / variance;
    if (prior > 0) {
      constexpr double kForgotten = 40;
      const double u = std::min(
          i > 0 ? (points.times[i] - points.times[i - 1]) / noise.time : kForgotten, kForgotten);
      // The state is carried on by the matrix (a b; -b d).
      const double decay = std::exp(-u);
      const double a = decay * (1 + u);
      const double b = decay * u;
      const double d = decay * (1 - u);
      const auto [xx, xv, vv] = known;
      known = {a * a * xx + 2 * a * b * xv + b * b * vv,
               (a * d - b * b) * xv + b * (d * vv - a * xx),
               b * b * xx - 2 * b * d * xv + d * d * vv};
      const double level = std::max(prior - known[0], 0.0);
      const double slope = -known[1];
      const double trust = noise.trust.empty() ? 1 : noise.trust[i];
      const double per_variance = trust / (variance + trust * level);
      const double to_level = level * per_variance;  // shares of a surprise
      const double to_slope = slope * per_variance;
      variance += level;
      steps_.push_back({{a, b},
                        {a - to_level * a, b - to_level * b, to_level},
                        {-b - to_slope * a, d - to_slope * b, to_slope}});
      known = {known[0] + to_level * level, known[1] + to_level * slope,
               known[2] + to_slope * slope};
    }
    scales_[i] = 1 / std::sqrt(variance);
  }
  log_scale_ =
      sum_of_logs(scales_) - (prior > 0 ? 2 * kMargin : 0) - (noise.outliers > 0 ? kMargin / 2 : 0);
}

void Whitener::apply(std::span<double> columns) const {
  const std::size_t count = scales_.size();
  for (std::size_t first = 0; first < columns.size(); first += count) {
    double* column = &columns[first];
    double x = 0;
    double v = 0;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const auto& [expected, level, slope] = steps_[i];
      const double value = column[i];
      column[i] -= expected[0] * x + expected[1] * v;
      const double next = level[0] * x + (level[1] * v + level[2] * value);
      v = slope[1] * v + (slope[0] * x + slope[2] * value);
      x = next;
    }
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) column[i] *= scales_[i];
  }
}

void Whitener::apply_transposed(std::span<double> column) const {
  double x = 0;
  double v = 0;
  for (Count i = std::ssize(column) - 1; i >= 0; --i) {
    const double value = column[i] *= scales_[i];
    if (steps_.empty()) continue;
    const auto& [expected, level, slope] = steps_[i];
    column[i] += level[2] * x + slope[2] * v;
    const double next = level[0] * x + slope[0] * v - expected[0] * value;
    v = level[1] * x + slope[1] * v - expected[1] * value;
    x = next;
  }
}

Noise fit_noise(const Points& points, std::span<const double> values) {
  NoiseChoice choice(points, values, {kJitters[0]});
  choice.choose_white();
  if (static_cast<double>(values.size()) <= kMostRedPoints) {
    choice.improves(with_red(points, values, choice.wary()));
    return choice.best;
  }
  const double step = filled_time(points.times) / kMostRedPoints;
  const Points few = coadded(points.times, values, Whitener(points, choice.best).weights(), step);
  const Noise red = with_red(few, few.values, {0, 0, 0, choice.best.outliers});
  NoiseChoice other(points, values, {choice.best.jitter, red.red, red.time, red.outliers});
  other.choose_white();
  return other.log_likelihood > choice.log_likelihood ? other.best : choice.best;
}

}  // namespace pleat::points
