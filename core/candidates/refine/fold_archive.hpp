#pragma once

#include "model/candidate.hpp"
#include "model/settings.hpp"
#include "pulses/cube.hpp"

namespace pleat::refine {

/// Of a cube at the refined values, whose sums it uses up. Phase 0 is the stored profile's.
Archive archive_of(Cube& cube, const Refinement& refined, const RefineSettings& settings);

}  // namespace pleat::refine
