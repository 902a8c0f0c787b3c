#pragma once

#include "model/candidate.hpp"
#include "residual/residual.hpp"

// The brightest scintles of a very bright pulsar stand out as interference does.
// docs/developers/flagging.md has the method.
namespace pleat {

/// Weights without the flags that a candidate's pulses have caused. Absent if they caused none.
std::optional<Cleaning> weights_sparing(const Candidate& source, const Residual& loaded);

}  // namespace pleat
