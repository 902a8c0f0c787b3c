#pragma once

#include "formats/lists/marks.hpp"
#include "survey/shortlist/matching.hpp"

namespace pleat::shortlist {

struct Review {
  std::string file;
  std::vector<Mark> marks;  // each names its reviewer
};

/// Marks that name no reviewer get a name from their file, which no other file's have.
std::vector<Review> read_reviews(const std::vector<std::string>& files);

/// Those that an earlier short list holds.
std::vector<Mark> stored_marks(const Findings& list);

/// Gives the best sighting of each signal the marks of all. Later marks of one reviewer replace
/// earlier ones. Returns how many are of no signal, and warns of them.
Count add_marks(std::span<const Review> reviews, std::span<const Signal> signals,
                std::deque<Sighting>& sightings);

}  // namespace pleat::shortlist
