#pragma once

// Changes to the list of candidates, which keep each harmonic with its parent.

#include "model/candidate.hpp"

namespace pleat {

/// Lists each candidate's neighbours by their S/N, as its repeats.
void list_neighbours(std::vector<Candidate>& candidates);

/// Drops the repeats, whose harmonics pass to their parents. Then sorts by Candidate::standing(),
/// and within that by S/N.
void put_in_order(std::vector<Candidate>& candidates);

}  // namespace pleat
