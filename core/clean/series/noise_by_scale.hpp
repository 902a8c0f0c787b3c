#pragma once

#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "clean/series/conditioning_plan.hpp"

namespace pleat {

/// Of the means of two nodes, scaled so that white noise gives it the scatter of one sample. NaN if
/// either is empty.
template <typename Real>
Real scaled_difference(Real mean, Real count, Real next_mean, Real next_count) {
  if (count == 0 || next_count == 0) return std::numeric_limits<Real>::quiet_NaN();
  return (next_mean - mean) * std::sqrt(count / (count + next_count) * next_count);
}

/// How much neighbouring nodes differ at each level of a series' pyramid. It comes from medians, so
/// pulses, spikes and steps do not count, but red noise and hum do.
class NoiseByScale {
 public:
  NoiseByScale() = default;
  /// `probes` has kLevelProbes scaled differences for each tested level.
  NoiseByScale(const ConditioningPlan& plan, std::span<const float> probes);

  /// Of the scaled differences. NaN where too few of them are other than 0.
  [[nodiscard]] double at(int level) const { return levels_[level].sigma; }
  /// The least of any level that is well measured, or NaN.
  [[nodiscard]] double white() const { return white_; }
  /// The level above which red noise outgrows what averaging gains, or else the highest tested.
  [[nodiscard]] int steadiest_level() const;
  /// The standard deviations that noise would hardly reach among so many nodes.
  static double jump_sigmas(double nodes) { return 1.3 + std::sqrt(2 * std::log(nodes)); }
  /// By tested level: the scaled difference that noise would hardly reach in the whole series.
  [[nodiscard]] std::vector<float> jump_limits(const ConditioningPlan& plan) const;
  /// By level, 0 to 1: how much of what its nodes show is red noise, and so lasts.
  [[nodiscard]] std::vector<float> trust(const ConditioningPlan& plan) const;
  /// Equal samples in a row that are too many for chance, or 0 if there is no such number.
  [[nodiscard]] Count least_run(const ConditioningPlan& plan) const;

 private:
  struct Level {
    double sigma = 0;
    double differing = 0;  // probes
    double equal = 0;
  };
  std::vector<Level> levels_;
  double white_ = 0;
};

}  // namespace pleat
