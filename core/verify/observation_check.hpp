#pragma once

#include "plan/observation.hpp"
#include "verify/validation.hpp"

namespace pleat {

/// Checks a back end on one series, or on a filterbank: its statistics, its dedispersion, and then
/// one DM's search. Each range group is searched under its last motion.
Validation validate_observation(const Observation& observation, Backend& backend, int threads);

}  // namespace pleat
