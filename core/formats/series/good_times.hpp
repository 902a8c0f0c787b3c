#pragma once

#include <vector>

#include "base/maths/spans.hpp"

namespace pleat {

/// Intervals in which a detector recorded. They are in order, and apart.
using GoodTimes = std::vector<Bounds<double>>;

GoodTimes common_to(const GoodTimes& first, const GoodTimes& second);
GoodTimes either_of(GoodTimes first, const GoodTimes& second);
/// How much of `span` is good.
double good_time_in(const GoodTimes& good, Bounds<double> span);

}  // namespace pleat
