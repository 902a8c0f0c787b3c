#pragma once

#include "search/lane.hpp"

namespace pleat {

/// Searches those of the job's trials whose series are points, on the host.
void search_points(const TrialJob& job);

/// Roughly, on one core, for one trial of such a plan.
double point_seconds(const Plan& plan);
/// What a search of those points takes at once, in each thread.
Count point_bytes(const Sampling& sampling);

}  // namespace pleat
