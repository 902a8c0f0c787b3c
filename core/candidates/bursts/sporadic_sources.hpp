#pragma once

#include "residual/residual.hpp"

namespace pleat::bursts {

/// Tries the unflagged bursts at each DM for a period. One that is shown becomes a candidate, or
/// clears the one that has it, and the candidates are put in order again. The residual must hold
/// the bursts.
void list_sporadic_sources(Findings& findings, const Residual& residual);

}  // namespace pleat::bursts
