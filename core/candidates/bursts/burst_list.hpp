#pragma once

#include "residual/residual.hpp"

namespace pleat {

/// Fits those of the hits that sweep too little to be safe from the suppression, in a residual that
/// has not yet had it.
std::vector<Burst> bursts_at_risk(std::vector<BurstHit> hits, const Residual& residual);

/// Turns the findings' hits into bursts, once the candidates have their verdicts. It may add
/// candidates, and change their ranks. docs/developers/bursts.md has the method.
void list_bursts(Findings& findings, const Residual& residual);

}  // namespace pleat
