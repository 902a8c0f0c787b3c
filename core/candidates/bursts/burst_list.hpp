#pragma once

#include "residual/residual.hpp"

namespace pleat {

/// Turns the findings' hits into bursts, once the candidates have their verdicts. It may add
/// candidates, and change their ranks. docs/bursts.md has the method.
void list_bursts(Findings& findings, const Residual& residual);

}  // namespace pleat
