#pragma once

#include <span>
#include <vector>

namespace pleat::points {

/// A source may be brighter in one live time than in another. The factors are drawn from a gamma
/// distribution, whose width is fitted. They are all 1 unless some width is shown.
struct Levels {
  std::vector<double> factors;
  double cost = 0;  // what they gain by chance
};

/// The counts in each live time, and those that are expected at one level.
Levels fit_levels(std::span<const double> counts, std::span<const double> expected);

}  // namespace pleat::points
