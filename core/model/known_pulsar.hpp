#pragma once

#include "model/series.hpp"

namespace pleat {

/// An entry of a catalogue.
struct KnownPulsar {
  std::string name;
  double frequency = 0;  // Hz
  std::optional<double> dm;
  std::optional<Position> position;
  double spin_down = 0;         // Hz/s; negative
  std::optional<double> epoch;  // MJD of that frequency
  double orbital_speed = 0;     // the greatest along the line of sight, over that of light
};

}  // namespace pleat
