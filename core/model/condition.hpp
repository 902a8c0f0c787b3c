#pragma once

#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// What conditioning found in one series, and did to it. docs/developers/conditioning.md explains
/// each.
struct Condition {
  Count outliers = 0;  // spikes, bursts and fill values that were left out
  Count runs = 0;      // constant ones that were left out
  Count steps = 0;     // that were levelled
  Count pulses = 0;    // that stood out too, but repeat and were kept
  double missing = 0;  // share of the samples, with those that were left out
  Count gaps = 0;      // each at least 1/1024 of the series
  double knee = 0;     // Hz under which the noise was over twice its white level; 0 if white
  double skew = 0;     // of the noise in the sum of all samples; 0 if Gaussian
  double mains = 0;    // Hz; 0 if none was found
  // Hz, between which it wandered.
  double mains_min = 0;
  double mains_max = 0;

  friend bool operator==(const Condition&, const Condition&) = default;
};

/// The power of the noise in one band, before conditioning, in units of its white level.
struct NoisePoint {
  double frequency = 0;  // Hz
  float power = 0;       // as measured, leaving out narrow lines
  float model = 0;       // that the series was whitened by; 1 throughout if it was not
};

}  // namespace pleat
