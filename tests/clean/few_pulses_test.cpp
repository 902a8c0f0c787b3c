#include "clean/series/few_pulses.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <random>

namespace pleat {
namespace {

/// Of one sample each, with white noise of variance 1.
std::vector<BlockMean> nodes_with(unsigned seed, const std::function<double(double)>& signal) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<BlockMean> nodes(700);
  for (int time = 0; time < std::ssize(nodes); ++time)
    nodes[time] = {.mean = static_cast<float>(signal(time) + normal(random)), .count = 1};
  return nodes;
}

TEST(FewPulses, LeaveWhiteNoiseThoughTheyVary) {
  const auto varying = [](double time) {
    const double turn = std::floor(time / 150);
    return (2 + std::sin(2 * turn)) * std::exp(-std::pow((time - 150 * turn - 60) / 12, 2));
  };
  for (unsigned seed = 1; seed <= 8; ++seed) {
    const std::vector<SlowPower> noise = noise_under_pulses(nodes_with(seed, varying), 1).value();
    ASSERT_FALSE(noise.empty());
    for (const SlowPower& own : noise)
      EXPECT_LT(own.power, 1 + 6 / std::sqrt(own.draws)) << seed << " " << own.turns;
  }
}

TEST(FewPulses, AreSeldomShownInRedNoise) {
  int found = 0;
  for (unsigned seed = 1; seed <= 60; ++seed) {
    std::mt19937 random(1000 + seed);
    std::normal_distribution<double> normal;
    const double memory = 1 - 1 / (3.0 + seed);
    double level = 0;
    const auto red = [&](double) { return level = memory * level + 0.3 * normal(random); };
    found += noise_under_pulses(nodes_with(seed, red), 1) ? 1 : 0;
  }
  EXPECT_LE(found, 2);
}

}  // namespace
}  // namespace pleat
