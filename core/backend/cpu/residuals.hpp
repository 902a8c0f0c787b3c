#pragma once

#include <span>

#include "base/maths/moments.hpp"

namespace pleat::cpu {

/// residuals[i] = samples[i] - (start + i slope), or 0 where that is NaN, which counts as missing.
/// Returns the moments of the others.
Moments subtract_line(std::span<const float> samples, double start, double slope,
                      double* residuals);

}  // namespace pleat::cpu
