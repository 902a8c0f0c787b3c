#include "plan/orbit_trials.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>

namespace pleat {
namespace {

constexpr int kOrbitPoints = 48;
using Wiggle = std::array<double, kOrbitPoints>;

/// The delay, from Kepler and Newton alone, less the straight line that fits it best.
Wiggle wiggle_of(const Motion& motion, double duration) {
  Wiggle delays{};
  Wiggle times{};
  double mean = 0;
  double slope = 0;
  double squares = 0;
  for (int i = 0; i < kOrbitPoints; ++i) {
    const double t = times[i] = ((i + 0.5) / kOrbitPoints - 0.5) * duration;
    delays[i] = (motion.accel * t * t / 2 + motion.jerk * t * t * t / 6) / 299792458;
    if (const Orbit& orbit = motion.orbit; orbit.size > 0)
      delays[i] += orbit.size * std::sin(2 * std::numbers::pi * (orbit.phase + t / orbit.period));
    mean += delays[i] / kOrbitPoints;
    slope += delays[i] * t;
    squares += t * t;
  }
  for (int i = 0; i < kOrbitPoints; ++i) delays[i] -= mean + slope / squares * times[i];
  return delays;
}

TEST(OrbitTrials, CoverEveryOrbitWithoutCrowding) {
  constexpr double kDuration = 500;
  constexpr double kError = 2e-3;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform;
  for (const OrbitSpan& span :
       {OrbitSpan{{500, 2500}, 0.04}, {{200, 300}, 0.01}, {{3000, 9000}, 1}, {{600, 600}, 0.02}}) {
    std::vector<Wiggle> trials;
    for (const Motion& own : orbit_trials(span, kDuration, kError))
      trials.push_back(wiggle_of(own, kDuration));
    double worst = 0;
    for (int draw = 0; draw < 200; ++draw) {
      const Orbit orbit{std::lerp(span.period.min, span.period.max, std::pow(uniform(random), 2)),
                        span.size * std::sqrt(uniform(random)), uniform(random)};
      const Wiggle truth = wiggle_of({.orbit = orbit}, kDuration);
      double least = HUGE_VAL;
      for (const Wiggle& trial : trials) {
        double squares = 0;
        for (int i = 0; i < kOrbitPoints; ++i) squares += std::pow(trial[i] - truth[i], 2);
        least = std::min(least, std::sqrt(squares / kOrbitPoints));
      }
      worst = std::max(worst, least);
    }
    EXPECT_LT(worst, 1.02 * kError) << span.period.min;
    EXPECT_GT(worst, 0.6 * kError) << span.period.min;
  }
}

}  // namespace
}  // namespace pleat
