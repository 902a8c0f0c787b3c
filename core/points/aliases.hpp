#pragma once

#include "points/likelihood.hpp"

namespace pleat::points {

/// A change of frequency that leaves nearly every point at the same phase, but for one shift.
struct Alias {
  double offset = 0;  // Hz
  double shift = 0;   // turns
};

/// The best of those that the long gaps allow, both up and down. They can be so nearly exact that a
/// scan cannot rank them.
std::vector<Alias> close_aliases(const Window& window);

}  // namespace pleat::points
