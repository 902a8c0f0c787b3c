#pragma once

#include "timing/barycentre.hpp"

namespace pleat {

/// From the times of one observation to a pulsar's own: to the barycentre, through an orbit, and
/// along its spin-down. Any of the three may be absent.
class KnownMotion {
 public:
  /// With no `earth`, `mjd` is barycentric already. A model with no spin gives only its orbit.
  /// The data are `lag` seconds late, by dispersion.
  KnownMotion(double mjd, double duration, std::optional<Barycentre> earth, TimingModel model = {},
              double lag = 0);

  [[nodiscard]] Dating dating() const;
  /// Seconds between the pulses that are recorded at the middle of the data.
  [[nodiscard]] double apparent_period() const;
  /// From a time in the data to that less its delay.
  [[nodiscard]] std::function<double(double)> clock() const;
  /// A table of those delays. Throws a LimitError if there are too many orbits to follow.
  [[nodiscard]] KnownDelays delays() const;

 private:
  /// Seconds that are added to `time`, to give that at the barycentre, and that in the orbit.
  [[nodiscard]] double to_barycentre(double time) const;
  [[nodiscard]] double to_source(double time) const;
  /// At the middle of the data.
  [[nodiscard]] TimingModel spin_now() const;
  /// The shortest time in which the delays can change their course.
  [[nodiscard]] double quickest_change() const;

  double mjd_;
  double duration_;
  std::optional<Barycentre> earth_;
  TimingModel model_;
  double lag_;
};

/// With its spin and its position carried to another epoch, an MJD.
TimingModel at_epoch(TimingModel model, double epoch);

/// As it is at an MJD, with the periastron that is nearest to that.
KeplerOrbit at_epoch(KeplerOrbit orbit, double epoch);

/// The acceleration and jerk that give the same delays at the middle and the ends of the data.
Motion motion_like(const KnownDelays& delays, double duration);

/// The seconds by which the delays depart from a straight line from end to end.
double smearing_of(const KnownDelays& delays, double duration);

}  // namespace pleat
