#pragma once

#include "model/subtraction.hpp"
#include "search/trials.hpp"

namespace pleat {

/// From a source's frequency, in units of 1/duration.
constexpr double kOwnPeakRadius = 0.5;

/// Gives a source its best peak in each of the trials near it. It must have one already, which it
/// keeps if they show none.
void find_own_peaks(BrightSource& source, std::span<const TrialResult> results,
                    const Observation& observation);

}  // namespace pleat
