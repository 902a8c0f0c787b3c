#pragma once

#include "clean/spectra/row_set.hpp"

namespace pleat {

/// Where the rows together, under a boxcar of up to `widest` samples, hold more than white noise of
/// variance 1 would. Sorted and apart.
std::vector<Interval> find_impulses(RowSet rows, Count widest, int threads);

/// The blocks of `block` samples in which such rows have far more than their usual variance.
std::vector<Interval> find_loud_blocks(const RowSet& rows, Count block, int threads);

}  // namespace pleat
