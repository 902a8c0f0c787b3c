#pragma once

#include <array>
#include <span>

#include "clean/series/conditioning_plan.hpp"

namespace pleat {

/// The cubic that best fits a series. A transform would join the series' two ends, and so spread a
/// drift over all frequencies.
struct Trend {
  static constexpr int kTerms = 4;

  /// Of the powers of a time that runs from -1 to 1.
  std::array<float, kTerms> coefficients{};
  /// What degrees 1 to 3 each take of the sum of squares. White noise gives its variance. In red
  /// noise they are about the power at 0.5, 1 and 1.5 turns over the series.
  std::array<double, kTerms - 1> powers{};
};

/// `nodes` are those of the coarse level.
Trend fit_trend(std::span<const BlockMean> nodes, const ConditioningPlan& plan);

/// Joins any nodes into one.
BlockMean joined(std::span<const BlockMean> nodes);

}  // namespace pleat
