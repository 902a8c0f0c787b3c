#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clean/series/noise_model.hpp"

namespace pleat {

/// A source with few turns crowds the lowest frequencies, where it looks like red noise. If a
/// steady profile or a few pulses are shown to explain the nodes better than any spectrum of noise
/// does, this gives the noise that is left. White noise has this `variance` in a sample, and gives
/// that.
std::optional<std::vector<SlowPower>> noise_under_slow_source(std::span<const BlockMean> nodes,
                                                              double variance);

}  // namespace pleat
