#pragma once

#include <optional>

#include "pulses/pulse_meter.hpp"

namespace pleat::pulses {

/// Of one frequency to another, in its lowest terms.
struct Ratio {
  Count numerator = 1;
  Count denominator = 1;
};

struct OtherPeriod {
  Ratio ratio;       // of its frequency, to the train's
  PulseTrain train;  // on its strongest pulse
};

/// What is known of a source before its periods are compared.
struct PeriodHints {
  /// How many evenly spaced pulses its mean profile may have.
  Count pulses_in_profile = 1;
  bool is_gaussian = true;  // the noise of one pulse; if not, only means are compared
  std::vector<OtherPulse> other_pulses;
};

/// A source may fold best at a multiple of its period, or at a fraction of it. Its pulses are
/// measured once, at every place where one may be, and each rival period sorts those same heights
/// into the parts of a profile. Returns the best rival, unless that is the train itself.
std::optional<OtherPeriod> true_period(const Trace& trace, const PulseTrain& train,
                                       const PulseMeter& meter, const PeriodHints& hints);

}  // namespace pleat::pulses
