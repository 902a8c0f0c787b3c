#pragma once

#include "points/pursuit.hpp"

namespace pleat::refine {

/// The part of a template that stands furthest from its usual level.
struct MainPulse {
  points::Boxcar place;  // at half its height; phase 0 is at the start of the data
  double height = 0;     // in the template's own unit
  bool is_dip = false;   // in the light
};

MainPulse main_pulse(const points::Template& model, const points::Window& window,
                     const Points& points, const SeriesHeader& header);

/// All that is said and shown of a source in points.
Refinement fold_points(const points::Source& source, const points::Freedom& freedom,
                       const Points& points, const SeriesHeader& header, Count subints);

}  // namespace pleat::refine
