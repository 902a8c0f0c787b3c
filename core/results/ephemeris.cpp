#include "results/ephemeris.hpp"

#include <numbers>

#include "timing/dispersion.hpp"
#include "timing/known_motion.hpp"

namespace pleat {

Dating dating_or_local(const Findings& findings, const SeriesHeader& header) {
  if (header.dating) return *header.dating;
  return KnownMotion(header.mjd.value_or(kUndatedMjd), header.shape.duration(), std::nullopt,
                     findings.ephemeris.value_or(TimingModel()))
      .dating();
}

double orbital_speed(const Orbit& orbit) {
  constexpr double kTurn = 2 * std::numbers::pi;
  return orbit.size == 0 ? 0 : kTurn * orbit.size / orbit.period * std::cos(kTurn * orbit.phase);
}

RecordedSpin recorded_spin(const Findings& findings, const Candidate& candidate) {
  const SeriesHeader& header = findings.header(candidate.series);
  const Ephemeris best = best_ephemeris(candidate, header);
  const double middle =
      header.mjd.value_or(kUndatedMjd) + header.shape.duration() / 2 / kSecondsInDay;
  RecordedSpin spin{best.frequency};
  Motion motion = best.motion;
  if (const auto& given = findings.ephemeris; given && given->orbit.period > 0) {
    const Dating dating = dating_or_local(findings, header);
    const double lag = header.dating ? dispersion_lag(header, given->dm.value_or(best.dm)) : 0;
    const double now = dating.epoch - lag / kSecondsInDay;
    spin.f0 *= dating.bary_rate / dating.source_rate;
    spin.orbit = at_epoch(given->orbit, now);
    spin.orbit.period /= dating.bary_rate;
    spin.orbit.epoch = middle + (spin.orbit.epoch - now) / dating.bary_rate;
  } else {
    motion.accel += header.followed.accel;
    motion.jerk += header.followed.jerk;
  }
  if (const Orbit& orbit = motion.orbit; orbit.size != 0) {
    const double rate = 1 + orbital_speed(orbit);
    spin.f0 *= rate;
    spin.orbit = {.period = orbit.period,
                  .size = orbit.size / rate,
                  .epoch = middle - std::remainder(orbit.phase, 1) * orbit.period / kSecondsInDay};
  }
  // The subtraction keeps a zero from being printed as -0.
  spin.f1 = 0 - spin.f0 * motion.accel / kSpeedOfLight;
  spin.f2 = 0 - spin.f0 * motion.jerk / kSpeedOfLight;
  return spin;
}

}  // namespace pleat
