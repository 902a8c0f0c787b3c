#include "timing/motion_axes.hpp"

#include <algorithm>

#include "timing/orbit_shapes.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

MotionAxes::MotionAxes(const Motion& motion, Freedom freedom, double duration)
    : motion_(motion),
      freedom_(freedom == Freedom::orbit && motion.orbit.size == 0 ? Freedom::none : freedom),
      duration_(duration) {}

double MotionAxes::residual(const Changes& changes, double u) const {
  if (freedom_ != Freedom::orbit) return residual_delay({changes[0], changes[1]}, u, duration_);
  const auto [odd, even, w] = place_of(motion_.orbit, duration_);
  const double v = 2 * u - 1;
  const double step = reach(2) / 100;
  const double by_sweep =
      OrbitPlace{odd, even, w + step}.delay(v) - OrbitPlace{odd, even, w - step}.delay(v);
  return OrbitPlace{changes[0], changes[1], w}.delay(v) + changes[2] * by_sweep / (2 * step);
}

double MotionAxes::delay(const Changes& changes, double u) const {
  return changes == Changes() ? 0 : residual(changes, u) - residual(changes, 0);
}

double MotionAxes::reach(Count axis) const {
  return axis < 2 ? HUGE_VAL : std::min(0.3 * half_sweep(motion_.orbit.period, duration_), 0.4);
}

Motion MotionAxes::moved(const Changes& changes) const {
  Motion motion = motion_;
  if (freedom_ == Freedom::orbit) {
    const auto [odd, even, w] = place_of(motion_.orbit, duration_);
    motion.orbit = orbit_at({odd + changes[0], even + changes[1], w + changes[2]}, duration_);
  } else {
    motion.accel += changes[0];
    motion.jerk += changes[1];
  }
  return motion;
}

Motion scaled(Motion motion, double factor) {
  motion.accel *= factor;
  motion.jerk *= factor;
  motion.orbit.size *= factor;
  return motion;
}

}  // namespace pleat
