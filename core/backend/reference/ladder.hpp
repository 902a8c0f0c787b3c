#pragma once

#include "backend/burst_finder.hpp"

namespace pleat::reference {

/// Given the place of a run among those of all passes, and one of its boxcars with its S/N.
using BoxcarVisitor = std::function<void(Count, const Boxcar&)>;

/// Visits every boxcar of the ladder. Each is summed afresh, and so is its baseline.
void score_ladder(const LadderJob& job, std::span<const float> samples, const SampleScale& scale,
                  const BoxcarVisitor& visit);

std::vector<Boxcar> ladder_hits(const LadderJob& job, std::span<const float> samples,
                                const SampleScale& scale);

}  // namespace pleat::reference
