#pragma once

#include "candidates/bursts/track.hpp"
#include "residual/residual.hpp"

namespace pleat::bursts {

/// Turns hits into bursts, from the brightest down. A hit is a burst of its own only if it is still
/// there without the samples of brighter ones, and of those that are `known`. Each comes with the
/// verdict of its own fit. The result does not depend on the number of threads.
///
/// With refine.candidates at 0 the data are not read, and a hit stands for its burst.
std::vector<Burst> pursue(std::vector<BurstHit> hits, std::span<const Track> known,
                          const Residual& residual);

}  // namespace pleat::bursts
