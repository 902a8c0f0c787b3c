#pragma once

#include "survey/shortlist/sky.hpp"

namespace pleat::shortlist {

/// The sightings of one signal.
struct Signal {
  std::vector<Count> sightings;        // best first
  std::optional<Reason> interference;  // why it is, by what the other beams show
  std::optional<Harmonic> harmonic;    // its parent is a place among the signals, from 0
  std::vector<Count> near;       // those of its sightings that are in the main lobe of the best
  bool is_in_one_place = false;  // of the sky, as the other beams show for an undispersed one
};

/// By the S/N of their best sightings. docs/developers/shortlist.md gives the rules.
std::vector<Signal> match(const std::deque<Sighting>& sightings, const Sky& sky);

/// Hz, from a sighting's frequency, within which others of it lie.
double frequency_tolerance(const Sighting& sighting);

}  // namespace pleat::shortlist
