#pragma once

#include "clean/spectra/row_set.hpp"

namespace pleat {

/// Levels the pulses that follow a sweep clearly better than they would no sweep, so that they are
/// not taken for interference. The rows have white noise of variance 1. A pulse reaches each row
/// within its span of `delays`, and is up to `widest` coadds wide.
void hide_swept_pulses(RowSet& rows, std::span<const Interval> delays, Count widest);

}  // namespace pleat
