#pragma once

#include "candidates/bursts/track.hpp"
#include "residual/residual.hpp"

namespace pleat::bursts {

/// Turns hits into bursts, from the brightest down. A hit is a burst of its own only if it is still
/// there without the samples of brighter ones, and of those that are `known`. They have no verdicts
/// yet. Up to about `most_fits` are fitted. The result does not depend on the number of threads.
std::vector<Burst> pursue(std::vector<BurstHit> hits, std::span<const Track> known,
                          const Residual& residual, Count most_fits);

}  // namespace pleat::bursts
