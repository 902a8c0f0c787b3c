#pragma once

#include <span>
#include <vector>

#include "clean/series/conditioning_plan.hpp"
#include "model/results.hpp"

namespace pleat {

/// Where a series has samples. The search takes them to be spread evenly over each profile, which
/// they are not at periods that keep step with the gaps.
class Exposure {
 public:
  /// Of a series with next to no gaps.
  Exposure() = default;
  /// `nodes` are those of the plan's exposure level.
  Exposure(std::span<const BlockMean> nodes, const ConditioningPlan& plan);

  /// Those that are at least 1/1024 of the series.
  [[nodiscard]] Count long_gaps() const { return long_gaps_; }
  /// The share of the samples that fell in a peak's boxcar. `duration` is the series' if its last
  /// part of a turn was folded too, and else 0.
  [[nodiscard]] double share_in(const Peak& peak, double duration = 0) const;

 private:
  [[nodiscard]] double count_before(double time) const;

  std::vector<double> counts_before_;  // each node, and the end
  double node_seconds_ = 0;
  double duration_ = 0;
  Count long_gaps_ = 0;
};

/// Gives each peak the S/N that the samples in its boxcar call for, and drops those that are then
/// not as rare as their range's least S/N is in Gaussian noise. `skew` is as in a Condition.
void calibrate_peaks(std::vector<Peak>& peaks, const Exposure& exposure, double skew,
                     const Plan& plan);

}  // namespace pleat
