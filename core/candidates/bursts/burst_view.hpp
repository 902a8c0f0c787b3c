#pragma once

#include "candidates/bursts/matched_filter.hpp"
#include "model/burst.hpp"

namespace pleat::bursts {

/// Sets the burst's view, and its steps.
void draw_view(const MatchedFilter& filter, const SweptPulse& pulse, Burst& burst);

}  // namespace pleat::bursts
