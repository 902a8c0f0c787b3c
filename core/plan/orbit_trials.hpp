#pragma once

#include <vector>

#include "model/motion.hpp"
#include "model/settings.hpp"

namespace pleat {

/// The greatest root mean square of an orbit's delay from the nearest trial's, in phase bins.
constexpr double kOrbitError = 0.8;

/// Every orbit of the span lies within `error` of one of these, as the root mean square in seconds
/// of what a change of period leaves of the difference in their delays. The first is at rest.
/// Throws a LimitError, before any are made, if they would be far too many.
std::vector<Motion> orbit_trials(const OrbitSpan& span, double duration, double error);

/// How far the span reaches in that measure, along each of its three axes.
std::vector<double> orbit_extents(const OrbitSpan& span, double duration);

}  // namespace pleat
