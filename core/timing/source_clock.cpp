#include "timing/source_clock.hpp"

#include <algorithm>
#include <numbers>

#include "timing/orbit_shapes.hpp"

namespace pleat {
namespace {

constexpr double kWholeTurn = 2 * std::numbers::pi;

/// Seconds, at the end of the data against their middle.
double jerk_delay(const Motion& motion, double duration) {
  return motion.jerk * duration * duration * duration / (48 * kSpeedOfLight);
}

}  // namespace

double interpolated(std::span<const double> values, double step, double time) {
  const double place = time / step;
  const double first = std::clamp(std::floor(place), 0.0, static_cast<double>(values.size() - 4));
  const double x = std::clamp(place - first, -1.0, 2.0);
  const double* y = &values[static_cast<std::size_t>(first)];
  return ((x - 2) * (x - 1) * (3 * (x + 1) * y[1] - x * y[0]) +
          (x + 1) * x * ((x - 1) * y[3] - 3 * (x - 2) * y[2])) /
         6;
}

double delay_beyond_parabola(const Motion& motion, double time, double duration) {
  const double v = 2 * time / duration - 1;
  const double delay = jerk_delay(motion, duration) * (v * v * v + 1);
  const Orbit& orbit = motion.orbit;
  if (orbit.size == 0) return delay;
  const double w = half_sweep(orbit.period, duration);
  const double angle = kWholeTurn * orbit.phase;
  return delay + orbit.size * (std::sin(angle + w * v) - std::sin(angle - w) -
                               w * std::cos(angle) * (v + 1));
}

// The clocks' rates differ by 5% at most, so each round gains over a digit.
double arrival_time(const Motion& motion, double sent, const Frame& frame) {
  constexpr int kMostRounds = 12;
  double time = sent;
  for (int round = 0; round < kMostRounds; ++round) {
    const double error = sent - source_time(motion, time, frame);
    time += error;
    if (std::abs(error) < 1e-13 * frame.duration) break;
  }
  return time;
}

double greatest_rate(const Motion& motion, double duration) {
  double rate = std::abs(frequency_drift(motion, duration / 2)) +
                6 * std::abs(jerk_delay(motion, duration)) / duration;
  if (const Orbit& orbit = motion.orbit; orbit.size != 0) {
    rate +=
        orbit.size * kWholeTurn / orbit.period * std::min(2.0, half_sweep(orbit.period, duration));
  }
  return rate;
}

double mean_slope(const Motion& motion, double duration) {
  double per_half = 0.6 * jerk_delay(motion, duration);
  if (const Orbit& orbit = motion.orbit; orbit.size != 0) {
    const double w = half_sweep(orbit.period, duration);
    per_half += orbit.size * std::cos(kWholeTurn * orbit.phase) * (OrbitShapes(w).slope() - w);
  }
  return 2 * per_half / duration;
}

double residual_delay(const Motion& motion, double u, double duration) {
  const double v = 2 * u - 1;
  const double delay = motion.accel / accel_for_offset(1, duration) * (v * v - 1.0 / 3) +
                       jerk_delay(motion, duration) * v * (v * v - 0.6);
  if (motion.orbit.size == 0) return delay;
  return delay + place_of(motion.orbit, duration).delay(v);
}

}  // namespace pleat
