#pragma once

#include <numbers>

#include "model/findings.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

/// What another program needs to fold a candidate. It refers to the middle of the observation.
struct Ephemeris {
  double frequency = 0;  // Hz
  double dm = 0;
  Motion motion;
  double snr = 0;

  /// m/s^2, with the orbit's.
  [[nodiscard]] double accel() const {
    const Orbit& orbit = motion.orbit;
    if (orbit.size == 0) return motion.accel;
    constexpr double kTurn = 2 * std::numbers::pi;
    return -kSpeedOfLight * orbit.size * std::pow(kTurn / orbit.period, 2) *
           std::sin(kTurn * orbit.phase);
  }
  /// Hz/s. The subtraction keeps a zero from being printed as -0.
  [[nodiscard]] double frequency_derivative() const {
    return 0 - frequency * frequency_drift({accel()}, 1);
  }
};

/// The refined values where there are some, else the search's.
inline Ephemeris best_ephemeris(const Candidate& candidate, const SeriesHeader& header) {
  if (const auto& refined = candidate.refined) {
    return {1 / refined->period.value, refined->dm.value, refined->motion(), refined->snr};
  }
  return {1 / candidate.peak.period, header.dm.value_or(0), candidate.motion, candidate.peak.snr};
}

}  // namespace pleat
