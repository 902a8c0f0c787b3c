#pragma once

#include <cmath>

#include "model/series.hpp"

// How a Motion maps our time to the source's, and the sizes that follow. Times are in seconds.
namespace pleat {

constexpr double kSpeedOfLight = 299792458;  // m/s

/// The clock that a series is searched in, before any Motion.
struct Frame {
  double duration = 0;  // of the whole observation
  std::shared_ptr<const KnownDelays> delays;
};

inline Frame frame_of(const SeriesHeader& header) {
  return {header.shape.duration(), header.delays};
}

/// By a cubic through the nearest four of values that are a step apart, from one step before 0.
double interpolated(std::span<const double> values, double step, double time);

/// What a motion's jerk and orbit add to the delay.
double delay_beyond_parabola(const Motion& motion, double time, double duration);

/// The time on a source's own clock, at `time` into data that last `duration`. The two clocks agree
/// at the start, and run at one rate in the middle.
inline double source_time(const Motion& motion, double time, double duration) {
  const double sent = time - motion.accel / (2 * kSpeedOfLight) * time * (time - duration);
  return motion.is_parabolic() ? sent : sent - delay_beyond_parabola(motion, time, duration);
}

inline double source_time(const Motion& motion, double time, const Frame& frame) {
  const double sent = source_time(motion, time, frame.duration);
  return frame.delays ? sent - interpolated(frame.delays->seconds, frame.delays->step, time) : sent;
}

/// The inverse: when we record what the source sends at its own time `sent`.
double arrival_time(const Motion& motion, double sent, const Frame& frame);

/// The time nearest to `near` at which turns_at(time) is whole. That rises by about 1 in `period`.
double time_of_whole_turn(const auto& turns_at, double near, double period) {
  constexpr int kRounds = 12;  // each gains a digit or more
  const double whole = std::round(turns_at(near));
  for (int round = 0; round < kRounds; ++round) near += (whole - turns_at(near)) * period;
  return near;
}

/// The most by which the source's clock runs faster or slower than in the middle, as a share.
double greatest_rate(const Motion& motion, double duration);

// A fold's period and phase take up a straight line in the delay. These two split that line off.

/// Its slope, by least squares.
double mean_slope(const Motion& motion, double duration);
/// What is left, at a fraction u through the data.
double residual_delay(const Motion& motion, double u, double duration);

/// The share by which a source's frequency falls in `seconds`.
constexpr double frequency_drift(const Motion& motion, double seconds) {
  return motion.accel * seconds / kSpeedOfLight;
}

/// The acceleration that gives that share.
constexpr double accel_for_drift(double share, double seconds) {
  return share * kSpeedOfLight / seconds;
}

/// The acceleration that puts the middle of the data out by `offset`, against the ends.
constexpr double accel_for_offset(double offset, double duration) {
  return 8 * kSpeedOfLight * offset / (duration * duration);
}

/// The jerk whose residual delay spans `offset`, at the least that any period leaves.
constexpr double jerk_for_offset(double offset, double duration) {
  return 96 * kSpeedOfLight * offset / (duration * duration * duration);
}

}  // namespace pleat
