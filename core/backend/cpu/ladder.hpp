#pragma once

#include "backend/burst_finder.hpp"

namespace pleat::cpu {

std::vector<Boxcar> climb_ladder(const LadderJob& job, std::span<const float> samples,
                                 const SampleScale& scale);

}  // namespace pleat::cpu
