#pragma once

#include "pulses/trace.hpp"

namespace pleat::pulses {

/// A series that is searched for dips, as it was recorded but negated.
struct Recording {
  std::span<const float> samples;
  double level = NAN;  // its usual value, before that
};

/// Sets the depth and the duration, from the box that best fits the dips. Filters would make them
/// shallower, so each is measured from the level on its two sides.
void measure_dip(const Recording& recorded, double tsamp, const PulseTrain& train,
                 const Frame& frame, Refinement& refined);

}  // namespace pleat::pulses
