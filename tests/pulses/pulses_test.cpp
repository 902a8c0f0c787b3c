#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "pulses/echoes.hpp"
#include "pulses/heights.hpp"
#include "pulses/source_model.hpp"
#include "pulses/true_period.hpp"

namespace pleat::pulses {
namespace {

constexpr Count kTraceSteps = 1 << 16;
constexpr double kTraceStep = 2e-3;

Trace noise_trace(unsigned seed, double walk = 0) {
  Trace trace{std::vector<float>(kTraceSteps), kTraceStep, {kTraceSteps * kTraceStep}};
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  double level = 0;
  for (float& value : trace.values)
    value = normal(random) + static_cast<float>(level += walk * normal(random));
  return trace;
}

/// Gaussian pulses. `turn` gives each one's S/N, and how many widths it is late.
std::vector<float> pulses_of(const PulseTrain& train,
                             const std::function<std::pair<double, double>(Count)>& turn) {
  std::vector<float> values(kTraceSteps);
  const double sigma = train.ducy * train.period / kTraceStep / 2.3548;
  for (Count n = 0; static_cast<double>(n) * train.period < kTraceSteps * kTraceStep; ++n) {
    const auto [snr, late] = turn(n);
    const double centre =
        (static_cast<double>(n) + train.phase + late * train.ducy) * train.period / kTraceStep -
        0.5;
    for (Count i = std::max<Count>(0, std::llround(centre - 6 * sigma));
         i < std::min<Count>(kTraceSteps, std::llround(centre + 6 * sigma)); ++i) {
      values[i] += static_cast<float>(
          snr / std::sqrt(1.7725 * sigma) *
          std::exp(-0.5 * std::pow((static_cast<double>(i) - centre) / sigma, 2)));
    }
  }
  return values;
}

Trace operator+(Trace trace, const std::vector<float>& signal) {
  std::ranges::transform(trace.values, signal, trace.values.begin(), std::plus());
  return trace;
}

auto in_turns(std::vector<Count> on, double snr) {
  return [on = std::move(on), snr](Count n) {
    return std::pair(std::ranges::count(on, n) > 0 ? snr : 0, 0.0);
  };
}

auto steady(double snr) {
  return [snr](Count /*n*/) { return std::pair(snr, 0.0); };
}

TEST(SourceModel, LeavesOnlyNoiseOfAPulsarThatVariesJittersAndNulls) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<double> uniform;
    const PulseTrain train{.period = 0.3 * std::pow(20, uniform(random)),
                           .phase = 0.3,
                           .ducy = 0.01 + 0.04 * uniform(random),
                           .snr = 1000};
    std::vector<float> signal = pulses_of(train, [&](Count) {
      const double late = uniform(random) - 0.5;  // compilers differ on the order of arguments
      return std::pair(uniform(random) < 0.3 ? 0 : 200 * uniform(random), late);
    });
    const std::vector<float> interpulse =
        pulses_of({.period = train.period, .phase = 0.83, .ducy = train.ducy},
                  [&](Count) { return std::pair(20 * uniform(random), 0.0); });
    std::ranges::transform(signal, interpulse, signal.begin(), std::plus());
    Trace rest = noise_trace(seed, seed % 2 * 0.02) + signal;
    const std::vector<float> model = model_source(rest, train);

    // Pulses of S/N up to 200 leave next to nothing.
    std::ranges::transform(rest.values, model, rest.values.begin(), std::minus());
    const PulseMeter meter(rest, train);
    const std::vector<float> snrs = meter.snrs(rest, train);
    EXPECT_LT(std::inner_product(snrs.begin(), snrs.end(), snrs.begin(), 0.0), 5 * snrs.size())
        << seed;
    for (Count i = 0; i < kTraceSteps; i += 2)
      ASSERT_FALSE(std::abs(meter.snr_at(static_cast<double>(i) * kTraceStep)) > 6) << seed;
  }
}

TEST(SourceModel, LeavesRedNoiseBetweenThePulses) {
  const PulseTrain train{.period = 11, .phase = 0.4, .ducy = 0.004, .snr = 40};
  const std::vector<float> signal = pulses_of(train, steady(12));
  const std::vector<float> model = model_source(noise_trace(1, 0.05) + signal, train);
  double between = 0;
  for (Count i = 0; i < kTraceSteps; ++i) {
    if (std::abs(std::fmod(static_cast<double>(i) * kTraceStep / 11, 1) - 0.4) > 0.05)
      between += model[i] * model[i];
  }
  EXPECT_LT(between, 25);  // the folded noise has over 1,000
}

TEST(PulseMeter, CountsPulsesAndEmptyTurns) {
  const PulseTrain train{.period = 1, .phase = 0.5, .ducy = 0.03};
  const Trace trace = noise_trace(2, 0.005) + pulses_of(train, [](Count n) {
                        return std::pair(n % 5 < 2 ? 0 : 12.0, 0.0);
                      });
  Refinement refined;
  describe_pulses(PulseMeter(trace, train).snrs(trace, train), refined);
  ASSERT_EQ(refined.pulse_snrs.size(), 131);
  EXPECT_EQ(refined.single_pulses, 78);
  EXPECT_NEAR(refined.empty_turns, 0.4, 0.05);
  // A boxcar keeps 0.94 of the S/N, and measuring the level beside it 0.91.
  const double sum = std::accumulate(refined.pulse_snrs.begin(), refined.pulse_snrs.end(), 0.0);
  EXPECT_NEAR(sum / 78, 12 * 0.94 * 0.91, 0.7);

  const Trace faint = noise_trace(3) + pulses_of(train, steady(1.5));
  refined = {};
  describe_pulses(PulseMeter(faint, train).snrs(faint, train), refined);
  EXPECT_EQ(refined.single_pulses, 0);
  EXPECT_TRUE(std::isnan(refined.empty_turns));
}

TEST(TruePeriod, ExplainsEveryPulseWithTheFewestEmptyTurns) {
  const PulseTrain truth{.period = 4, .phase = 0.25, .ducy = 0.005};
  const auto period_found = [](const Trace& trace, const PulseTrain& seen) {
    const PulseMeter meter(trace, seen);
    const std::optional<OtherPeriod> other =
        true_period(trace, seen, meter, {.other_pulses = meter.other_pulses(trace, seen)});
    return other ? other->train : seen;
  };
  const Trace nuller = noise_trace(4) + pulses_of(truth, in_turns({3, 4, 9, 15, 21, 26, 27}, 10));
  for (const PulseTrain& seen :
       {truth, PulseTrain{.period = 24, .phase = 3.25 / 6, .ducy = 0.005 / 6},
        PulseTrain{.period = 2, .phase = 0.5, .ducy = 0.01}}) {
    const PulseTrain found = period_found(nuller, seen);
    EXPECT_DOUBLE_EQ(found.period, 4) << seen.period;
    EXPECT_NEAR(found.phase, 0.25, 1e-9) << seen.period;
  }

  // Neither an interpulse nor one stray burst makes a period shorter.
  const std::vector<float> interpulse =
      pulses_of({.period = 4, .phase = 0.75, .ducy = 0.005}, steady(9));
  EXPECT_EQ(period_found(noise_trace(5) + pulses_of(truth, steady(12)) + interpulse, truth).period,
            4);
  const std::vector<float> stray =
      pulses_of({.period = 4, .phase = 0.75, .ducy = 0.005}, in_turns({7}, 12));
  EXPECT_EQ(period_found(noise_trace(6) + pulses_of(truth, steady(2.5)) + stray, truth).period, 4);
}

TEST(TruePeriod, IsRightForNearlyEveryDrawOfEveryKind) {
  constexpr unsigned kDraws = 12;
  struct Kind {
    double snr, scatter, on_share, interpulse;  // of one pulse
  };
  for (const Kind kind :
       {Kind{1.5, 0.3, 1, 0}, Kind{30, 0.8, 1, 0}, Kind{4, 0.3, 1, 0.5}, Kind{8, 0.4, 0.3, 0}}) {
    unsigned right = 0;
    for (unsigned seed = 0; seed < kDraws; ++seed) {
      std::mt19937 random(seed);
      std::uniform_real_distribution<double> uniform;
      std::lognormal_distribution<double> lognormal(0, kind.scatter);
      const double period = 1 + uniform(random);
      const auto heights = [&](double mean) {
        return [&, mean](Count) {
          const double height = mean * lognormal(random);
          return std::pair(uniform(random) < kind.on_share ? height : 0, 0.0);
        };
      };
      Trace trace = noise_trace(seed) + pulses_of({period, 0, {}, 0.25, 0.02}, heights(kind.snr));
      trace = std::move(trace) +
              pulses_of({period, 0, {}, 0.75, 0.02}, heights(kind.snr * kind.interpulse));
      // From half the period, from itself, and from three times it.
      for (const auto& [factor, in_profile] : {std::pair(0.5, 1), {1.0, 2}, {3.0, 3}}) {
        const PulseTrain seen{period * factor, 0, {}, 0.25 / factor, 0.02 / factor};
        const auto other = true_period(trace, seen, PulseMeter(trace, seen), {in_profile});
        right += std::abs((other ? other->train : seen).period / period - 1) < 1e-9 ? 1 : 0;
      }
    }
    EXPECT_GE(right, 3 * kDraws - 1) << kind.snr;
  }
}

TEST(Heights, GainWhatAMatchedFilterDoes) {
  // 400 heights of 0.5 have an S/N of 10. Choosing their scatter costs ln 20.
  std::vector<float> snrs(400);
  for (std::size_t i = 0; i < snrs.size(); ++i) snrs[i] = i % 2 == 0 ? 1.5F : -0.5F;
  EXPECT_NEAR(gain_of_pulses(snrs), 50 - std::log(20), 0.5);
  for (float& snr : snrs) snr -= 0.5F;
  EXPECT_EQ(gain_of_pulses(snrs), 0);
  EXPECT_EQ(gain_of_pulses(std::vector<float>{NAN, NAN}), 0);
}

TEST(Heights, TwoPulsesAreNoSourceButAThirdMayMakeOne) {
  std::vector<float> snrs(20);
  snrs[3] = snrs[11] = 30;
  EXPECT_TRUE(rests_on_lone_pulses(snrs, 0.005));
  snrs[17] = 12;
  EXPECT_FALSE(rests_on_lone_pulses(snrs, 0.005));
  // Among so many turns, some period would join any three.
  snrs.resize(2000);
  EXPECT_TRUE(rests_on_lone_pulses(snrs, 0.005));
  for (float& snr : snrs) snr += 0.2F;
  EXPECT_FALSE(rests_on_lone_pulses(snrs, 0.005));
}

TEST(Echoes, VanishWithoutTheirSourceWhileOtherPulsarsStay) {
  const PulseTrain bright{.period = 1.3, .phase = 0.5, .ducy = 0.02, .snr = 40};
  const PulseTrain faint{.period = 2.9, .phase = 0.1, .ducy = 0.01};
  const Trace trace = noise_trace(7) + pulses_of(bright, steady(4)) + pulses_of(faint, steady(2));
  AcceptedSources sources(2);
  sources.add({trace, bright});
  const auto share_of = [&](const PulseTrain& train) {
    return sources.remainder({trace, train}, PulseMeter(trace, train)).share;
  };
  EXPECT_NEAR(share_of(faint), 1, 0.15);
  EXPECT_NEAR(share_of({.period = 1.3 * 5 / 3, .phase = 0.3, .ducy = 0.012}), 0, 0.25);
}

}  // namespace
}  // namespace pleat::pulses
