#pragma once

#include "model/candidate.hpp"

namespace pleat {

/// Drops the repeats, whose harmonics pass to their parents. Then sorts by Candidate::standing(),
/// and within that by S/N.
void put_in_order(std::vector<Candidate>& candidates);

}  // namespace pleat
