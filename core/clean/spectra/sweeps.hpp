#pragma once

#include "clean/spectra/row_set.hpp"

namespace pleat {

/// Covers with their surroundings the pulses that are shown to sweep across the rows, so that they
/// are not taken for interference. The rows have noise of 1. `delays` are the least and the most in
/// each, in coadds, at the highest DM that counts. None is within `margin` coadds of an end.
/// Returns the highest S/N of any, or 0.
double hide_swept_pulses(RowSet& rows, std::span<const Bounds<double>> delays, Count margin,
                         int threads);

}  // namespace pleat
