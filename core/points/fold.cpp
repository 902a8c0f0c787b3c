#include "points/fold.hpp"

#include <algorithm>
#include <cstring>

#include "base/wide_loops.hpp"
#include "plan/point_trials.hpp"
#include "points/template.hpp"

namespace pleat::points {
namespace {

using Floats = float __attribute__((vector_size(kBinsAtOnce * sizeof(float))));

/// The greatest gain of these widths. `squares` is null, or takes the last one's squared S/N by
/// phase.
PLEAT_WIDE_LOOPS float best_gain(const BoxcarScore& score, const RunningFold& fold,
                                 std::span<const Count> widths, float* squares) {
  constexpr float kRounding = 1e-5F;  // of the sums, as a share of the whole weight
  const float total = fold.weights[fold.bins] - fold.weights[0];
  const float per_total = 1 / total;
  const float up = score.sign == Sign::down ? 0 : 1;
  const float down = score.sign == Sign::up ? 0 : -1;
  // Bernstein's bound gives counts nearly their likelihood, without a logarithm.
  const float skew = score.are_counts ? 1.0F / 3 : 0;
  const Floats least_rest = Floats{} + score.least_rest;
  const Floats least_variance = Floats{} + kRounding * total;
  Floats best{};
  for (Count i = 0; i < fold.bins; i += kBinsAtOnce) {
    Floats first_sum;
    Floats first_weight;
    std::memcpy(&first_sum, fold.sums + i, sizeof(Floats));
    std::memcpy(&first_weight, fold.weights + i, sizeof(Floats));
    for (const Count width : widths) {
      Floats sum;
      Floats weight;
      std::memcpy(&sum, fold.sums + i + width, sizeof(Floats));
      std::memcpy(&weight, fold.weights + i + width, sizeof(Floats));
      sum -= first_sum;
      weight -= first_weight;
      const Floats rest = 1 - weight * per_total;
      const Floats variance = (weight + skew * sum) * (rest > least_rest ? rest : least_rest);
      const Floats size = up * sum > down * sum ? up * sum : down * sum;
      const Floats square = size * size / (variance > least_variance ? variance : least_variance);
      best = square > best ? square : best;
      if (squares != nullptr) std::memcpy(squares + i, &square, sizeof(Floats));
    }
  }
  float most = 0;
#pragma GCC unroll 8
  for (Count i = 0; i < kBinsAtOnce; ++i) most = best[i] > most ? best[i] : most;
  return most / 2;
}

}  // namespace

Terms Terms::part(Bounds<double> span) const {
  const auto first = std::ranges::lower_bound(times, span.min) - times.begin();
  const auto count = std::ranges::lower_bound(times, span.max) - times.begin() - first;
  span = {std::max(span.min, within.min), std::min(span.max, within.max)};
  const auto from = std::ranges::upper_bound(exposures, span.min, {}, &LiveTime::to);
  const auto to = std::ranges::lower_bound(exposures, span.max, {}, &LiveTime::from);
  return {times.subspan(first, count),
          sums.subspan(first, count),
          weights.empty() ? weights : weights.subspan(first, count),
          {from, span.max > span.min ? std::max(from, to) : from},
          span};
}

Bounds<double> Terms::extent() const {
  Bounds<double> all{HUGE_VAL, -HUGE_VAL};
  if (!exposures.empty())
    all = {std::max(exposures.front().from, within.min), std::min(exposures.back().to, within.max)};
  if (times.empty()) return all;
  return {std::min(all.min, times.front()), std::max(all.max, times.back())};
}

void Fold::fold(const Terms& terms, double frequency, double origin) {
  const Count bins = std::ssize(sums);
  const auto size = static_cast<double>(bins);
  std::ranges::fill(sums, 0);
  std::ranges::fill(weights, 0);
  const auto bin_of = [&](double phase) {
    return std::min(static_cast<Count>(phase * size), bins - 1);
  };

  // An exposure is a step up and a step down in the weights, which a running sum then spreads.
  double level = 0;
  for (const LiveTime& own : terms.exposures) {
    const double each = own.rate / (frequency * size);  // for a bin, in one turn
    const double from = (std::max(own.from, terms.within.min) - origin) * frequency;
    const double to = (std::min(own.to, terms.within.max) - origin) * frequency;
    level += each * (std::floor(to) - std::floor(from));
    for (const auto& [turns, step] : {std::pair(from, each), {to, -each}}) {
      const double phase = turns - std::floor(turns);
      const Count bin = bin_of(phase);
      const double late = phase * size - static_cast<double>(bin);
      weights[bin] += step * (1 - late);
      if (bin + 1 < bins) weights[bin + 1] += step * late;
    }
  }
  for (Count bin = 0; bin < bins && !terms.exposures.empty(); ++bin) {
    level += weights[bin];
    weights[bin] = std::max(level, 0.0);
    sums[bin] = -weights[bin];
  }

  for (std::size_t i = 0; i < terms.times.size(); ++i) {
    const Count bin = bin_of(phase_of((terms.times[i] - origin) * frequency));
    sums[bin] += terms.sums[i];
    if (!terms.weights.empty()) weights[bin] += terms.weights[i];
  }
}

float BoxcarScore::best(const RunningFold& fold, std::span<const Count> widths) const {
  return best_gain(*this, fold, widths, nullptr);
}

void accumulate(const Fold& fold, float* sums, float* weights) {
  const Count bins = std::ssize(fold.sums);
  double sum = 0;
  double weight = 0;
  for (Count i = 0; i < bins; ++i) {
    sums[i] = static_cast<float>(sum);
    weights[i] = static_cast<float>(weight);
    sum += fold.sums[i];
    weight += fold.weights[i];
  }
#pragma omp simd
  for (Count i = 0; i < bins; ++i) {
    sums[bins + i] = sums[i] + static_cast<float>(sum);
    weights[bins + i] = weights[i] + static_cast<float>(weight);
  }
}

Boxcar best_boxcar(const Fold& fold, const BoxcarScore& score) {
  const Count bins = std::ssize(fold.sums);
  std::vector<float> sums(2 * bins);
  std::vector<float> weights(2 * bins);
  accumulate(fold, sums.data(), weights.data());
  const RunningFold running{sums.data(), weights.data(), bins};
  const Count width = std::ranges::max(point_widths(bins), {}, [&](Count own) {
    return score.best(running, {&own, 1});
  });
  std::vector<float> squares(bins);
  best_gain(score, running, {&width, 1}, squares.data());
  const Count first = std::ranges::max_element(squares) - squares.begin();
  const auto size = static_cast<double>(bins);
  return {static_cast<double>(2 * first + width) / (2 * size), static_cast<double>(width) / size};
}

}  // namespace pleat::points
