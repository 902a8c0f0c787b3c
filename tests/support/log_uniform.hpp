#pragma once

#include <cmath>
#include <random>

namespace pleat::test {

/// Draws between two bounds, evenly in the logarithm.
inline auto log_uniform(std::mt19937::result_type seed) {
  return [random = std::mt19937(seed)](double low, double high) mutable {
    return low * std::pow(high / low, std::uniform_real_distribution(0.0, 1.0)(random));
  };
}

}  // namespace pleat::test
