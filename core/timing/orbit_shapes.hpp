#pragma once

#include <numbers>

#include "model/motion.hpp"

// With v running from -1 to 1 through the data, a circular orbit's delay is a sum of sin(w v) and
// cos(w v). What a straight line leaves of these two is all that a fold can tell of the orbit.
namespace pleat {

/// That w: the radians of an orbit that pass in half the data.
constexpr double half_sweep(double period, double duration) {
  return std::numbers::pi * duration / period;
}

class OrbitShapes {
 public:
  explicit OrbitShapes(double w);

  /// Of the line through sin(w v).
  [[nodiscard]] double slope() const { return slope_; }
  // The root mean squares of what is left of the sine, and of the cosine.
  [[nodiscard]] double odd_size() const { return odd_size_; }
  [[nodiscard]] double even_size() const { return even_size_; }
  // What is left of each, over that size.
  [[nodiscard]] double odd(double v) const;
  [[nodiscard]] double even(double v) const;

 private:
  double w_;
  double mean_;  // of cos(w v)
  double slope_;
  double odd_size_;
  double even_size_;
};

/// An orbit by the amounts of those two shapes, in seconds. A change in any one of the three moves
/// the delay at right angles to a change in another.
struct OrbitPlace {
  double odd = 0;
  double even = 0;
  double w = 0;

  [[nodiscard]] double delay(double v) const;
};

OrbitPlace place_of(const Orbit& orbit, double duration);
Orbit orbit_at(const OrbitPlace& place, double duration);

}  // namespace pleat
