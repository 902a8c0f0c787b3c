#pragma once

#include "residual/samples.hpp"

namespace pleat {

/// Series that are each in a file or an array of their own. They stay there, and are read, weighted
/// and fitted on the host whenever they are needed. Keeps references.
std::unique_ptr<Samples> recorded_samples(const Observation& observation, const Machine& machine);

/// Host bytes to hold a series as it was recorded and as it is mended. With `may_subtract`, also to
/// fit sources to it, if the settings do that.
Count mending_bytes(const Observation& observation, Count series, bool may_subtract);

}  // namespace pleat
