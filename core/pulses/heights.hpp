#pragma once

// What the heights of single pulses say. Each is an S/N, or NaN where there are no data.

#include <span>

#include "base/numbers.hpp"

namespace pleat::pulses {

/// Of a source over noise. Its pulses are lognormal, some of its turns may be empty, and a few
/// heights may be strays that are not its own.
double gain_of_pulses(std::span<const float> snrs);

/// Of the turns, in that fit.
double empty_share(std::span<const float> snrs);

/// Whether the best of them shows by itself.
bool shows_a_pulse(std::span<const float> snrs);

/// Whether they differ by more than noise does.
bool heights_vary(std::span<const float> snrs);

/// Whether a few pulses show by themselves, and neither they nor the others say more than the
/// choice of a period through two of them would give. `ducy` is the share of a turn that a pulse
/// takes. The more `strays` the data hold at other times, the easier it is to find a few in step.
bool rests_on_lone_pulses(std::span<const float> snrs, double ducy, Count strays = 0);

}  // namespace pleat::pulses
