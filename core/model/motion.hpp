#pragma once

#include <compare>
#include <vector>

namespace pleat {

/// A circular orbit.
struct Orbit {
  double period = 0;  // seconds; 0 for none
  double size = 0;    // light-seconds: the radius, projected on the line of sight
  double phase = 0;   // turns after the ascending node, at the middle of the observation

  friend auto operator<=>(const Orbit&, const Orbit&) = default;
};

/// How a source moves along the line of sight. timing/source_clock.hpp has what follows from it.
struct Motion {
  double accel = 0;  // m/s^2, positive away from us, at the middle of the observation
  double jerk = 0;   // m/s^3
  Orbit orbit;

  [[nodiscard]] constexpr bool is_parabolic() const { return jerk == 0 && orbit.size == 0; }
  [[nodiscard]] constexpr bool is_at_rest() const { return accel == 0 && is_parabolic(); }
  friend auto operator<=>(const Motion&, const Motion&) = default;
};

/// Delays that are known beforehand, such as the Earth's. They are 0 at the start of the data, and
/// do not change at their middle.
struct KnownDelays {
  double step = 0;              // seconds
  std::vector<double> seconds;  // from one step before the start, to two or more beyond the end
  double cycle = 0;             // seconds; they turn round at most twice in that time
  double greatest_rate = 0;
};

}  // namespace pleat
