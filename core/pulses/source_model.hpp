#pragma once

#include "pulses/trace.hpp"

namespace pleat::pulses {

/// What a source adds to each coadd of the trace: its mean profile, the height of each turn, and
/// whatever else changes from turn to turn by more than noise, such as their timing. It is 0
/// between the pulses, and goes on with the mean profile for `margin` coadds before and after.
std::vector<float> model_source(const Trace& trace, const PulseTrain& train, Count margin = 0);

/// The mean profile alone, which takes in less of whatever else lies under the pulses.
std::vector<float> model_steady_source(const Trace& trace, const PulseTrain& train, Count margin);

/// Samples of `tsamp` in a coadd that is fine enough for a model in whole coadds to leave only
/// noise.
Count model_factor(const PulseTrain& train, double tsamp);

/// The model is fitted to `mended`, whose faults are missing, and taken out of it. It is also taken
/// out of `samples`, which are empty or else the same series before it was mended.
void subtract_source(const PulseTrain& train, const SeriesHeader& header, std::span<float> mended,
                     std::span<float> samples);

}  // namespace pleat::pulses
