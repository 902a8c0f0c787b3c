#pragma once

#include "model/candidate.hpp"

namespace pleat::refine {

/// The search joins hits that are close in frequency, and so may hide a source in the peak of a
/// brighter one. In that one's fold it drifts across the turn. Returns the best such track of at
/// least S/N `least`, as a peak.
std::optional<Peak> find_companion(const Refinement& refined, double duration, double least);

}  // namespace pleat::refine
