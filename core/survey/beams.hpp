#pragma once

#include "model/series.hpp"

// What headers say of the beam that recorded them.
namespace pleat {

/// Degrees, at half power, for a beam that nothing says more of.
constexpr double kUsualBeamWidth = 0.3;

/// Degrees, at half power. 0 unless the telescope is a known dish and the band is known.
double beam_width_of(const SeriesHeader& header);

bool is_dated(const SeriesHeader& header);

/// By their dates or, if either has none, on their files' own time axes.
bool overlap_in_time(const SeriesHeader& a, const SeriesHeader& b);

/// Whether they are dated, overlap, and differ in nothing that would give each a noise of its own:
/// the telescope, the band, the beam or the position. DMs of one filterbank do not.
bool are_one_exposure(const SeriesHeader& a, const SeriesHeader& b);

}  // namespace pleat
