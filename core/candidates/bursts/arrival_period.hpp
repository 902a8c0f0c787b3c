#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/candidate.hpp"

namespace pleat::bursts {

struct ArrivalPeriod {
  Measurement period;         // seconds
  double epoch = 0;           // when one of its pulses comes
  double scatter = 0;         // seconds, of the arrivals about their turns
  std::vector<Count> places;  // of the arrivals that keep step
  /// At most the chance that random times keep step so well, at any period.
  double log10_false_alarm = 0;
};

/// The period that most of the times, which rise, are best shown to be multiples of. Times within
/// `shortest` of the one before are parts of one pulse. Absent if there are under three pulses.
std::optional<ArrivalPeriod> period_of_arrivals(std::span<const Measurement> times,
                                                double shortest);

}  // namespace pleat::bursts
