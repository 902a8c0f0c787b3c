#pragma once

#include <span>
#include <vector>

namespace pleat {

/// Of a source's S/N in a channel, against frequency: what a search provides for.
constexpr double kSteepestIndex = -3;
/// The share of the best S/N that such a source keeps under one of the weightings.
constexpr double kKeptByWeights = 0.92;

/// The fewest spectral indices to weight channels of these frequencies by, flattest first. For most
/// bands that is just 0.
std::vector<double> spectral_indices(std::span<const double> frequencies);

}  // namespace pleat
