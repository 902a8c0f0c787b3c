#pragma once

#include "model/findings.hpp"
#include "model/settings.hpp"

namespace pleat {

/// Going from the best peak down, each becomes a candidate unless one already lies within the
/// radius in frequency, in any series or range. Returns them best first.
std::vector<Candidate> group_peaks(const Findings& findings, const SiftSettings& settings);

}  // namespace pleat
