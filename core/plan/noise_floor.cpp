#include "plan/noise_floor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>

#include "base/maths/linear_algebra.hpp"

namespace pleat {
namespace {

constexpr double kSegmentSpan = 5;  // at least; in units of 1/duration
constexpr Count kMinSegments = 8;
constexpr double kLeastLevel = 0.1;  // keeps the logarithm finite

Count segments_in(Bounds<double> period, double duration) {
  const double span = (1 / period.min - 1 / period.max) * duration;
  return static_cast<Count>(std::clamp<double>(span / kSegmentSpan, 0, kFloorMaxSegments));
}

Count first_trial_from(double period, Count count, const std::function<double(Count)>& period_of) {
  const auto all = std::views::iota(Count{0}, count - 1);  // the last takes what is beyond
  const auto is_shorter = [&](Count trial) { return period_of(trial) < period; };
  return static_cast<Count>(std::ranges::partition_point(all, is_shorter) - all.begin());
}

/// The rows of (A'A)^-1 A', where A has a row (1, x, x^2) for each abscissa.
std::vector<std::array<double, 3>> parabola_weights(const std::vector<double>& abscissas) {
  std::vector<std::array<double, 3>> weights(abscissas.size());
  for (std::size_t row = 0; row < weights.size(); ++row) {
    BandedFit fit(3);  // to a level of 1 at this abscissa, and 0 at the others
    for (std::size_t i = 0; i < abscissas.size(); ++i)
      fit.add(0, {1, abscissas[i], abscissas[i] * abscissas[i]}, i == row ? 1 : 0, 1);
    std::ranges::copy(fit.solve(), weights[row].begin());
  }
  return weights;
}

double median_of_three(double a, double b, double c) {
  return std::clamp(a, std::min(b, c), std::max(b, c));
}

/// The samples of one width, with the segments side by side.
using SideBySide = std::array<std::array<float, kFloorMaxSegments>, kFloorSamples>;

/// Batcher's network sorts all the segments at once, and has no branches to mispredict.
void sort_segments(SideBySide& values) {
  for (Count run = 1; run < kFloorSamples; run *= 2) {
    for (Count apart = run; apart > 0; apart /= 2) {
      for (Count first = apart % run; first + apart < kFloorSamples; first += 2 * apart) {
        for (Count i = first; i < first + apart && i + apart < kFloorSamples; ++i) {
          if ((i ^ (i + apart)) >= 2 * run) continue;
#pragma omp simd
          for (Count s = 0; s < kFloorMaxSegments; ++s) {
            const float lower = values[i][s];
            const float upper = values[i + apart][s];
            values[i][s] = std::min(lower, upper);
            values[i + apart][s] = std::max(lower, upper);
          }
        }
      }
    }
  }
}

/// ln(median + sigmas * IQR / 1.349). Each quartile is the mean of the two values about it.
double log_level(const SideBySide& sorted, Count segment, double sigmas) {
  const auto quartile = [&](Count which) {
    const Count above = which * kFloorSamples / 4;
    return (double{sorted[above - 1][segment]} + sorted[above][segment]) / 2;
  };
  return std::log(
      std::max(kLeastLevel, quartile(2) + sigmas * (quartile(3) - quartile(1)) / 1.349));
}

/// A running median of three, which keeps slopes and drops the one segment that a bright signal has
/// lifted. At each end the inner slope goes on for half a step; further would follow sidelobes.
double smoothed(const std::vector<double>& levels, Count i) {
  const Count last = std::ssize(levels) - 1;
  if (i > 0 && i < last) return median_of_three(levels[i - 1], levels[i], levels[i + 1]);
  const Count inward = i == 0 ? 1 : -1;
  const double next = levels[i + inward];
  return median_of_three(levels[i], next, 1.5 * next - 0.5 * levels[i + 2 * inward]);
}

}  // namespace

bool has_noise_floor(Bounds<double> period, double duration) {
  return segments_in(period, duration) >= kMinSegments;
}

double FloorPlan::abscissa(double frequency) const {
  return 2 * std::log(frequency / lowest_frequency) / log_span - 1;
}

FloorPlan make_floor_plan(Count count, const std::function<double(Count)>& period_of,
                          double duration, double sigmas) {
  const Bounds<double> period{period_of(0), period_of(count - 1)};
  if (sigmas == 0 || !has_noise_floor(period, duration)) return {};

  FloorPlan plan{.sigmas = sigmas,
                 .lowest_frequency = 1 / period.max,
                 .log_span = std::log(period.max / period.min)};
  std::vector<double> abscissas;
  double low = plan.lowest_frequency;
  for (Count left = segments_in(period, duration); left > 0; --left) {
    const double even_in_log =
        low * std::pow(1 / (period.min * low), 1 / static_cast<double>(left));
    const double high = std::max(even_in_log, low + kSegmentSpan / duration);
    for (Count i = 0; i < kFloorSamples; ++i) {
      const double frequency = low + (high - low) * (static_cast<double>(i) + 0.5) / kFloorSamples;
      plan.trials.push_back(first_trial_from(1 / frequency, count, period_of));
    }
    abscissas.push_back(plan.abscissa((low + high) / 2));
    low = high;
  }
  plan.weights = parabola_weights(abscissas);
  return plan;
}

NoiseFloor::NoiseFloor(const FloorPlan& plan, std::span<const float> samples, Count widths,
                       std::vector<double> least)
    : plan_(&plan), parabolas_(widths), least_(std::move(least)) {
  least_.resize(widths, -std::numeric_limits<double>::infinity());
  std::vector<double> levels(plan.segments());
  for (Count width = 0; width < widths; ++width) {
    SideBySide values{};
    for (Count segment = 0; segment < plan.segments(); ++segment) {
      for (Count i = 0; i < kFloorSamples; ++i)
        values[i][segment] = samples[(segment * kFloorSamples + i) * widths + width];
    }
    sort_segments(values);
    for (Count segment = 0; segment < plan.segments(); ++segment)
      levels[segment] = log_level(values, segment, plan.sigmas);
    for (Count segment = 0; segment < plan.segments(); ++segment) {
      for (int power = 0; power < 3; ++power) {
        parabolas_[width][power] += plan.weights[segment][power] * smoothed(levels, segment);
      }
    }
  }
}

double NoiseFloor::at(double frequency, Count width_index) const {
  if (plan_->segments() == 0) return least_[width_index];
  const double x = plan_->abscissa(frequency);
  const auto& parabola = parabolas_[width_index];
  return std::max(least_[width_index], std::exp(parabola[0] + x * (parabola[1] + x * parabola[2])));
}

}  // namespace pleat
