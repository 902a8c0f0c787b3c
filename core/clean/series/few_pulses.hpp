#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clean/series/noise_model.hpp"

namespace pleat {

/// A few broad pulses look like red noise, and if their heights vary they do not cancel as a
/// SlowSource does. If they are shown to explain the nodes better than any spectrum of noise, this
/// gives the noise that they leave. White noise has this `variance` in a sample, and gives that.
std::optional<std::vector<SlowPower>> noise_under_pulses(std::span<const BlockMean> nodes,
                                                         double variance);

}  // namespace pleat
