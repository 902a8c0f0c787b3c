#pragma once

#include <span>

#include "model/series.hpp"

namespace pleat::cpu {

/// Sets medians[i], for each i of `part`, to the median of the `window` values centred on i. The
/// ends are padded with the end value. NaN values are left out; the median of none is NaN.
void running_median(std::span<const double> values, Count window, Interval part,
                    std::span<double> medians);

}  // namespace pleat::cpu
