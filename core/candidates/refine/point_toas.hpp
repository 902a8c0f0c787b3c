#pragma once

#include "candidates/refine/point_fold.hpp"

// What a source in points gives to timing programs.
namespace pleat::refine {

/// When a phase of the fold was recorded, in the turn nearest to `near`. Both times are seconds
/// after the start of the data.
double recorded_time(const Refinement& refined, const SeriesHeader& header, double phase,
                     double near);

/// Sets the standard and the arrival times, which have equal shares of the points.
void add_toas(const points::Source& source, const Points& points, const SeriesHeader& header,
              const ToaRequest& request, Refinement& refined);

/// Of the rows that are stored.
Archive archive_of(const Refinement& refined, const SeriesHeader& header);

}  // namespace pleat::refine
