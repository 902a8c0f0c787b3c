#include "points/likelihood.hpp"

#include <algorithm>
#include <numeric>

#include "base/wide_loops.hpp"
#include "timing/source_clock.hpp"

namespace pleat::points {
namespace {

/// As phase_of(), by a rounding that any vector unit has.
PLEAT_WIDE_LOOPS void to_phases(double* times, Count count, double frequency) {
  constexpr double kNoFraction = 0x1.8p52;
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    const double turns = times[i] * frequency;
    times[i] = turns - ((turns - 0.5 + kNoFraction) - kNoFraction);
  }
}

}  // namespace

Window::Window(std::shared_ptr<const Points> points, double duration)
    : points_(std::move(points)), duration_(duration), filled_(filled_time(points_->times)) {
  const std::vector<double>& times = points_->times;
  const auto count = static_cast<double>(times.size());
  mean_ = std::reduce(times.begin(), times.end()) / count;
  for (const double time : times) spread_ += (time - mean_) * (time - mean_);
  spread_ = std::sqrt(spread_ / count);
}

Window Window::over(std::shared_ptr<const Points> points) const {
  Window other = *this;
  other.points_ = std::move(points);
  return other;
}

// For an acceleration, the mean at these two times is that of all the points.
double Window::epoch(const Motion& motion) const {
  return (source_time(motion, mean_ - spread_, duration_) +
          source_time(motion, mean_ + spread_, duration_)) /
         2;
}

std::vector<double> Window::times(const Motion& motion) const {
  std::vector<double> times = points_->times;
  if (!motion.is_at_rest()) {
    for (double& time : times) time = source_time(motion, time, duration_);
  }
  for (const double zero = epoch(motion); double& time : times) time -= zero;
  return times;
}

std::vector<LiveTime> Window::exposures(const Motion& motion) const {
  std::vector<LiveTime> all = points_->exposures;
  for (const double zero = epoch(motion); LiveTime & own : all) {
    const double from = source_time(motion, own.from, duration_) - zero;
    const double to = source_time(motion, own.to, duration_) - zero;
    own = {from, to, to > from ? own.rate * (own.to - own.from) / (to - from) : 0};
  }
  return all;
}

std::vector<double> Window::phases(const Template& model) const {
  std::vector<double> phases = times(model.motion);
  to_phases(phases.data(), std::ssize(phases), model.frequency);
  return phases;
}

}  // namespace pleat::points
