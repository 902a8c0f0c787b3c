#pragma once

#include <array>

#include "base/numbers.hpp"
#include "model/motion.hpp"

namespace pleat {

/// What a fit may change of a motion. With the jerk goes the acceleration.
enum class Freedom { none, accel, jerk, orbit };

/// The ways in which a fit can bend a motion's delay, in so far as a period cannot.
class MotionAxes {
 public:
  /// Along each axis.
  using Changes = std::array<double, 3>;

  MotionAxes(const Motion& motion, Freedom freedom, double duration);

  [[nodiscard]] Count size() const { return static_cast<Count>(freedom_); }
  /// The seconds that they add at a fraction u through the data, against the start. It is linear in
  /// them.
  [[nodiscard]] double delay(const Changes& changes, double u) const;
  /// The greatest change for which that holds.
  [[nodiscard]] double reach(Count axis) const;
  [[nodiscard]] Motion moved(const Changes& changes) const;

 private:
  [[nodiscard]] double residual(const Changes& changes, double u) const;

  Motion motion_;
  Freedom freedom_;
  double duration_;
};

/// With all its delays multiplied.
Motion scaled(Motion motion, double factor);

}  // namespace pleat
