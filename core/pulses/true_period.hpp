#pragma once

#include "pulses/pulse_meter.hpp"

namespace pleat::pulses {

/// Of one frequency to another. One of the two is 1.
struct Ratio {
  Count numerator = 1;
  Count denominator = 1;

  [[nodiscard]] bool is_one() const { return numerator == denominator; }
};

/// A source that nulls or varies may fold best at a multiple of its period, which misses some of
/// its pulses, or at a fraction of it, which adds empty turns. Returns the frequency, over the
/// train's, that explains all the pulses with the fewest empty turns. `periods` are those allowed.
Ratio true_frequency(const Trace& trace, const PulseTrain& train, const PulseMeter& meter,
                     Bounds<double> periods);

/// The train at that frequency, with a pulse where the trace's best one is.
PulseTrain at_frequency(PulseTrain train, Ratio ratio, const Trace& trace, const PulseMeter& meter);

}  // namespace pleat::pulses
