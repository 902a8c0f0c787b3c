#include "candidates/bursts/burst_fit.hpp"

#include <gtest/gtest.h>

#include <random>

#include "base/maths/moments.hpp"
#include "support/log_uniform.hpp"

namespace pleat::test {
namespace {

using bursts::SweptPulse;

constexpr double kCutStep = 1e-3;
constexpr double kCutDm = 200;
constexpr Count kCutRows = 32;

/// White noise, in rows whose lags reach 1 ms for each pc/cm^3.
Cutout noise_cutout(std::mt19937& random, Count rows = kCutRows, double dm = kCutDm) {
  std::normal_distribution<float> normal;
  Cutout cutout{dm, 0, kCutStep, kCutStep};
  for (Count row = 0; row < rows; ++row) {
    const auto place = static_cast<double>(row);
    const double lag = 1e-3 * place / kCutRows;
    cutout.rows.push_back(
        {std::vector<float>(1024), {lag, lag}, lag, 0, {1490 - 10 * place, 1500 - 10 * place}});
    std::ranges::generate(cutout.rows.back().values, [&] { return normal(random); });
  }
  return cutout;
}

void add_pulse(const SweptPulse& pulse, double snr, Cutout& cutout) {
  const double width = pulse.width / kCutStep;
  const double height = snr / std::sqrt(0.7527 * width * static_cast<double>(pulse.rows.size()));
  for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row) {
    Cutout::Row& own = cutout.rows[row];
    const double middle = (pulse.time + (pulse.dm - cutout.dm) * own.lag) / kCutStep;
    for (Count i = 0; i < cutout.length(); ++i)
      own.values[i] += static_cast<float>(
          height * std::pow(16, -std::pow((static_cast<double>(i) + 0.5 - middle) / width, 2)));
  }
}

std::optional<bursts::BurstFit> fit_near(const Cutout& cutout, double time, double width) {
  return bursts::fit_burst(cutout, {time, cutout.dm, width}, 5);
}

TEST(BurstFit, KeepsTheSnrAndHasHonestErrors) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> offset(-1, 1);
  auto between = log_uniform(2);
  Moments shares;
  std::array<Moments, 3> pulls;
  for (int draw = 0; draw < 150; ++draw) {
    const double width = between(2.5e-3, 8e-3);
    const double snr = between(12, 200);
    const SweptPulse truth{0.5 + width * offset(random) / 2,
                           kCutDm + 1e3 * width * offset(random) / 2,
                           width,
                           {0, kCutRows}};
    Cutout cutout = noise_cutout(random);
    add_pulse(truth, snr, cutout);
    const Burst found = fit_near(cutout, 0.5, 1.3 * width).value().burst;
    EXPECT_TRUE(is_shown(found.sweep_gain) && !found.is_narrowband);
    shares.add(found.snr / snr);
    pulls[0].add((found.time.value - truth.time) / found.time.error);
    pulls[1].add((found.dm.value - truth.dm) / found.dm.error);
    pulls[2].add((found.width.value - width) / found.width.error);
  }
  EXPECT_NEAR(shares.sum / shares.count, 0.98, 0.02);
  for (const Moments& own : pulls)
    EXPECT_NEAR(std::sqrt(own.squares / own.count), 1, 0.2) << &own - pulls.data();
}

TEST(BurstFit, FindsThePartOfTheBandThatIsLit) {
  std::mt19937 random(2);
  Cutout cutout = noise_cutout(random);
  add_pulse({0.5, kCutDm, 4e-3, {8, 16}}, 30, cutout);
  const Burst found = fit_near(cutout, 0.5, 4e-3).value().burst;
  EXPECT_EQ(found.band, (Bounds<double>{1340, 1420}));
  EXPECT_NEAR(found.snr, 30, 3);
  EXPECT_TRUE(is_shown(found.sweep_gain) && !found.is_narrowband);
}

TEST(BurstFit, TellsATransmitterAndLightning) {
  std::mt19937 random(3);
  Cutout tone = noise_cutout(random);
  add_pulse({0.5, kCutDm, 4e-3, {20, 21}}, 60, tone);
  EXPECT_TRUE(fit_near(tone, 0.5, 4e-3).value().burst.is_narrowband);

  // It is seen at DM 20, where it is smeared over 20 ms.
  Cutout stroke = noise_cutout(random, kCutRows, 20);
  add_pulse({0.5, 0, 3e-3, {0, kCutRows}}, 60, stroke);
  const Burst found = fit_near(stroke, 0.49, 6e-3).value().burst;
  EXPECT_FALSE(is_shown(found.sweep_gain));
  EXPECT_NEAR(found.time.value, 0.5, 2e-4);
}

TEST(BurstFit, TakesNoStepAndNoRimOfADipForAPulse) {
  std::mt19937 random(4);
  for (const Count end : {520, 1024}) {
    Cutout cutout = noise_cutout(random, 1);
    for (Count i = 500; i < end; ++i) cutout.rows[0].values[i] -= 40;
    EXPECT_FALSE(fit_near(cutout, 0.497, 4e-3)) << end;
  }
}

}  // namespace
}  // namespace pleat::test
