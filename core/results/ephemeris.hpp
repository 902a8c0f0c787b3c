#pragma once

#include "model/findings.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

/// A candidate's values, at the middle of the observation.
struct Ephemeris {
  double frequency = 0;  // Hz
  double dm = 0;
  Motion motion;
  double snr = 0;
};

/// The refined values where there are some, else the search's.
inline Ephemeris best_ephemeris(const Candidate& candidate, const SeriesHeader& header) {
  if (const auto& refined = candidate.refined) {
    return {1 / refined->period.value, refined->dm.value, refined->motion(), refined->snr};
  }
  return {1 / candidate.peak.period, header.dm.value_or(0), candidate.motion, candidate.peak.snr};
}

/// The header's own or, where the data could not be barycentred, the same in their own frame.
Dating dating_or_local(const Findings& findings, const SeriesHeader& header);

/// For programs that fold by the file's own times. It has what pleat took out beforehand, too.
struct RecordedSpin {
  // Hz, and its derivatives, at the middle of the observation. In an orbit it is the pulsar's own.
  double f0 = 0;
  double f1 = 0;
  double f2 = 0;
  KeplerOrbit orbit;
};

RecordedSpin recorded_spin(const Findings& findings, const Candidate& candidate);

/// The source's speed away from us at the middle of the data, over that of light.
double orbital_speed(const Orbit& orbit);

}  // namespace pleat
