#pragma once

#include "survey/shortlist/sky.hpp"

namespace pleat::shortlist {

/// One burst for each event, however many beams of its pointing saw it, in the order of a list.
/// Each is its best sighting. One that is within chance in all its beams is left out.
std::vector<BurstSighting> join_bursts(const Gathered& all, const Sky& sky);

}  // namespace pleat::shortlist
