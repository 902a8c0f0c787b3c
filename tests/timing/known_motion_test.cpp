#include "timing/known_motion.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "base/errors.hpp"
#include "timing/source_clock.hpp"

namespace pleat::test {
namespace {

constexpr double kStartMjd = 58940.5;
constexpr double kTurn = 2 * std::numbers::pi;

double known_delay(const KnownDelays& delays, double time) {
  return interpolated(delays.seconds, delays.step, time);
}

// The values are astropy 8.0.3's, with JPL's DE421: the Crab from Green Bank.
TEST(KnownMotion, TakesOutTheEarthAsAstropyDoes) {
  const Barycentre earth({{882589.65, -4924872.32, 3943729.348}}, {83.633, 22.0145}, kStartMjd,
                         3600);
  const KnownMotion motion(kStartMjd, 3600, earth, {.epoch = kStartMjd, .f0 = 30});
  constexpr double kRate = 1 - 9.4458643e-5;
  const Dating dating = motion.dating();
  EXPECT_NEAR((dating.epoch - kStartMjd) * kSecondsInDay, 1800 - 80.495221, 45e-6);
  EXPECT_NEAR(dating.bary_rate, kRate, 1e-10);
  EXPECT_EQ(dating.source_rate, dating.bary_rate);
  EXPECT_NEAR(motion.apparent_period(), 1 / (30 * kRate), 1e-11);

  const KnownDelays delays = motion.delays();
  for (const auto& [time, gained] :
       {std::pair(900, -0.0851058), {1800, -0.1701491}, {3600, -0.3400576}})
    EXPECT_NEAR(known_delay(delays, time), time - (time + gained) / kRate, 0.3e-6) << time;
}

// Going by the eccentric anomaly, both clocks are explicit, and no equation has to be solved.
TEST(KnownMotion, FollowsEccentricOrbits) {
  std::mt19937 random(1);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  for (int draw = 0; draw < 20; ++draw) {
    const KeplerOrbit orbit{.period = uniform(7000, 30000),
                            .size = uniform(0.1, 3),
                            .eccentricity = 0.045 * draw,
                            .periastron = uniform(0, kTurn),
                            .periastron_rate = uniform(0, 1e-8),
                            .gamma = uniform(0, 0.005)};
    const double e = orbit.eccentricity;
    // In seconds after a periastron.
    const auto sent = [&](double anomaly) {
      return (anomaly - e * std::sin(anomaly)) / kTurn * orbit.period;
    };
    const double lag = uniform(0, 5);
    const auto seen = [&](double anomaly) {
      const double bearing = 2 * std::atan2(std::sqrt(1 + e) * std::sin(anomaly / 2),
                                            std::sqrt(1 - e) * std::cos(anomaly / 2));
      const double radius = orbit.size * (1 - e * std::cos(anomaly));
      const double periastron = orbit.periastron + orbit.periastron_rate * sent(anomaly);
      return sent(anomaly) + radius * std::sin(periastron + bearing) +
             orbit.gamma * std::sin(anomaly) + lag;
    };
    const double first = uniform(-20, 20);
    const double middle = first + uniform(1, 4);
    const double duration = 2 * (seen(middle) - seen(first));
    TimingModel model{.orbit = orbit};
    model.orbit.epoch = kStartMjd - seen(first) / kSecondsInDay;
    const KnownMotion motion(kStartMjd, duration, std::nullopt, model, lag);

    const double rate =
        (sent(middle + 1e-4) - sent(middle - 1e-4)) / (seen(middle + 1e-4) - seen(middle - 1e-4));
    EXPECT_NEAR(motion.dating().source_rate, rate, 1e-9) << draw;
    const KnownDelays delays = motion.delays();
    for (int i = 0; seen(first + 0.1 * i) - seen(first) < duration; ++i) {
      const double anomaly = first + 0.1 * i;
      const double time = seen(anomaly) - seen(first);
      const double on_its_clock = (time - known_delay(delays, time)) * motion.dating().source_rate;
      ASSERT_NEAR(on_its_clock, sent(anomaly) - sent(first), 2e-6) << draw << ' ' << time;
    }
  }
}

// Slowing by f1 is an acceleration of -c f1 / f0, which bows the delays by f1 T^2 / 8 f0.
TEST(KnownMotion, SpinDownIsLikeAnAcceleration) {
  const TimingModel model{.epoch = kStartMjd - 100, .f0 = 10, .f1 = -1e-7};
  const KnownMotion motion(kStartMjd, 2000, std::nullopt, model);
  constexpr double kFrequency = 10 - 0.864 - 1e-4;
  EXPECT_NEAR(motion.apparent_period(), 1 / kFrequency, 1e-12);

  const KnownDelays delays = motion.delays();
  EXPECT_NEAR(motion_like(delays, 2000).accel, kSpeedOfLight * 1e-7 / kFrequency, 1e-6);
  EXPECT_NEAR(motion_like(delays, 2000).jerk, 0, 1e-9);
  EXPECT_NEAR(smearing_of(delays, 2000), 0.05 / kFrequency, 1e-10);
  EXPECT_NEAR(delays.greatest_rate, 1e-4 / kFrequency, 1e-6);
}

// A jerk of j gives a delay of j (t - T/2)^3 / 6c, less that at the start.
TEST(KnownMotion, CubicDelaysAreLikeAJerk) {
  KnownDelays delays{.step = 10};
  for (int i = -1; i < 103; ++i)
    delays.seconds.push_back(0.02 * (std::pow(10 * i - 500, 3) + 125e6) / (6 * kSpeedOfLight));
  EXPECT_NEAR(motion_like(delays, 1000).jerk, 0.02, 1e-12);
  EXPECT_NEAR(motion_like(delays, 1000).accel, 0, 1e-9);
}

TEST(KnownMotion, ModelsMoveToAnotherEpoch) {
  // Over 10^6 s.
  const TimingModel spin =
      at_epoch(TimingModel{.epoch = 50000, .f0 = 10, .f1 = -1e-6, .f2 = 2e-13, .f3 = 6e-20},
               50000 + 1e6 / kSecondsInDay);
  EXPECT_NEAR(spin.f0, 10 - 1 + 0.1 + 0.01, 1e-11);
  EXPECT_NEAR(spin.f1, -1e-6 + 2e-7 + 3e-8, 1e-17);
  EXPECT_NEAR(spin.f2, 2e-13 + 6e-14, 1e-24);

  // Each orbit is 1e-6 days longer than the last, so 100 take 100 + 1e-6 * 100^2 / 2.
  const KeplerOrbit before{.period = kSecondsInDay,
                           .size = 2,
                           .periastron = 1,
                           .epoch = 50000,
                           .period_rate = 1e-6,
                           .size_rate = 1e-3 / kSecondsInDay,
                           .periastron_rate = 1e-2 / kSecondsInDay};
  const KeplerOrbit after = at_epoch(before, 50099.7);
  EXPECT_NEAR(after.epoch, 50100.005, 1e-6);
  EXPECT_NEAR(after.period, kSecondsInDay * (1 + 99.7e-6), 1e-6);
  EXPECT_NEAR(after.size, 2.0997, 1e-9);
  EXPECT_NEAR(after.periastron, 1.997, 1e-9);
}

TEST(KnownMotion, TooManyOrbitsAreRefused) {
  const TimingModel model{.orbit = {.period = 100, .size = 0.01, .epoch = kStartMjd}};
  EXPECT_THROW((void)KnownMotion(kStartMjd, 1e7, std::nullopt, model).delays(), LimitError);
}

}  // namespace
}  // namespace pleat::test
