#pragma once

#include "pulses/cube.hpp"

// Coadds of the store's sub-bands, highest first, go into a cube's sums unweighted, and into its
// trace weighted.
namespace pleat {

/// Coadds are rounded to multiples of 2 to minus this. Their sums are then exact, and so the same
/// in any order and on any back end.
constexpr int kFoldFractionBits = 20;

/// By sub-band of the store.
std::vector<float> trace_weights(const Cube& cube);

/// On the host. `rows` has these coadds of each sub-band.
void fold_rows(Interval coadds, std::span<const float> rows, Cube& cube, int threads);

}  // namespace pleat
