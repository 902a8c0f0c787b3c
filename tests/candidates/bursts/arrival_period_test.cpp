#include "candidates/bursts/arrival_period.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "support/log_uniform.hpp"

namespace pleat::test {
namespace {

std::optional<bursts::ArrivalPeriod> period_of(std::vector<double> times, double error = 1e-3) {
  std::ranges::sort(times);
  std::vector<Measurement> arrivals;
  arrivals.reserve(times.size());
  for (const double time : times) arrivals.push_back({time, error});
  return bursts::period_of_arrivals(arrivals, 0.2);
}

TEST(ArrivalPeriod, IsTheGreatestCommonDivisorDespiteAStrayAndADoublePulse) {
  // Turns 0, 6, 15, 15 again, 40, 77 and 100 of 1.5 s.
  const auto found = period_of({0.4, 2, 11, 24.5, 24.52, 62, 117.5, 152}).value();
  EXPECT_NEAR(found.period.value, 1.5, 1e-9);
  EXPECT_NEAR(std::remainder(found.epoch - 2, 1.5), 0, 1e-7);
  EXPECT_EQ(found.places, (std::vector<Count>{1, 2, 3, 5, 6, 7}));
  EXPECT_LT(found.log10_false_alarm, -6);
}

TEST(ArrivalPeriod, NeedsThreePulses) {
  EXPECT_FALSE(period_of({1, 5}));
  EXPECT_FALSE(period_of({1, 1.01, 5}));
}

TEST(ArrivalPeriod, OfRandomTimesIsNoRarerThanItSays) {
  constexpr int kDraws = 600;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> time(0, 60);
  std::vector<double> chances;
  for (int draw = 0; draw < kDraws; ++draw) {
    std::vector<double> times(3 + draw % 8);
    std::ranges::generate(times, [&] { return time(random); });
    const auto found = period_of(times, 1e-5);
    chances.push_back(found ? std::pow(10, found->log10_false_alarm) : 1);
  }
  const auto share_under = [&](double limit) {
    return static_cast<double>(
               std::ranges::count_if(chances, [&](double own) { return own < limit; })) /
           kDraws;
  };
  EXPECT_LT(share_under(0.01), 0.02);
  EXPECT_LT(share_under(0.2), 0.2);
  EXPECT_GT(share_under(0.2), 0.03);
}

TEST(ArrivalPeriod, OfWanderingPulsesHasAnHonestError) {
  constexpr int kDraws = 100;
  std::mt19937 random(2);
  std::normal_distribution<double> normal;
  auto between = log_uniform(3);
  int within = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const double period = between(0.4, 8);
    std::vector<double> times{0, period};
    while (times.size() < 9)
      times.push_back(period * static_cast<double>(25 * times.size() + 2 * (random() % 12)));
    for (double& time : times) time += 0.003 * period * normal(random);
    const auto found = period_of(times, 1e-4).value();
    EXPECT_NEAR(found.period.value / period, 1, 1e-4);
    EXPECT_LT(found.log10_false_alarm, -3);
    within += std::abs(found.period.value - period) < found.period.error ? 1 : 0;
  }
  EXPECT_NEAR(within, 0.65 * kDraws, 0.15 * kDraws);
}

}  // namespace
}  // namespace pleat::test
