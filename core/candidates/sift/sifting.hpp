#pragma once

#include "model/findings.hpp"
#include "model/known_pulsar.hpp"
#include "model/subtraction.hpp"

namespace pleat {

/// Gives the findings one candidate for each source, with the verdict of its peaks. They go by
/// falling S/N, except that a fundamental always comes before its harmonics. The order of the peaks
/// has no effect. Sources that were `subtracted` are listed too, and their peaks added.
void sift(Findings& findings, const Settings& settings, const std::vector<KnownPulsar>& catalogue,
          std::span<const BrightSource> subtracted = {});

}  // namespace pleat
