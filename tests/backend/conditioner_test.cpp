#include "backend/conditioner.hpp"

#include <complex>
#include <numbers>
#include <random>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "support/searches.hpp"
#include "verify/conditioning_check.hpp"

namespace pleat::test {
namespace {

using Samples = std::vector<float>;
using Spans = std::vector<Bounds<double>>;

constexpr Shape kFiltered{50021, 0.002};
constexpr double kTurn = 2 * std::numbers::pi;

/// Of variance 1, with a long gap and scattered holes if asked.
Samples white_samples(bool gaps, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  Samples samples(kFiltered.samples);
  for (Count i = 0; i < kFiltered.samples; ++i) {
    samples[i] = normal(random);
    if (gaps && ((i > 20000 && i < 23000) || i % 997 == 5)) samples[i] = NAN;
  }
  return samples;
}

template <typename Signal>
Samples with_signal(Samples samples, Signal at_time) {
  for (Count i = 0; i < std::ssize(samples); ++i) {
    samples[i] = static_cast<float>(samples[i] + at_time(static_cast<double>(i) * kFiltered.tsamp));
  }
  return samples;
}

Samples with_tone(Samples samples, double hz, double amplitude) {
  return with_signal(std::move(samples),
                     [&](double time) { return amplitude * std::sin(kTurn * hz * time + 1); });
}

struct Outcome {
  Samples samples;
  Conditioned result;

  /// As the search sees them: less their level, over their noise, and 0 where they are missing.
  [[nodiscard]] Samples normalised() const {
    Samples own = samples;
    for (float& value : own)
      value = std::isnan(value) ? 0 : (value - result.scale.pivot) / result.scale.noise;
    return own;
  }
};

Outcome conditioned(Samples samples, const Conditioning& what, int threads = 1) {
  const SampleScale scale = examine_samples(samples, "test series");
  HostBank bank(samples, std::ssize(samples));
  Conditioned result = Conditioner(nullptr, what, 1, threads, nullptr).apply(bank, {&scale, 1})[0];
  return {std::move(samples), std::move(result)};
}

/// As by default.
Conditioning everything(Spans lines = {}) {
  return {.shape = kFiltered,
          .mends = true,
          .whitens = true,
          .finds_mains = lines.empty(),
          .lines = std::move(lines)};
}

Samples filtered(Samples samples, const Spans& lines) {
  return conditioned(std::move(samples), {.shape = kFiltered, .lines = lines}).samples;
}

Spans mains_lines(double hz, double width = 0.5) {
  return interference_lines({.mains = hz, .mains_width = width}, {}, 250);
}

/// The RMS of a - b - level, which must miss the same samples.
double rms_between(const Samples& a, const Samples& b, double level = 0) {
  double squares = 0;
  double count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) && std::isnan(b[i])) continue;
    squares += std::pow(a[i] - b[i] - level, 2);
    count += 1;
  }
  return std::sqrt(squares / count);
}

/// By a plain Fourier sum. White noise of variance 1 has a mean of 1.
double power_at(const Samples& samples, double hz) {
  std::complex<double> sum;
  for (Count i = 0; i < std::ssize(samples); ++i) {
    sum +=
        double{samples[i]} * std::polar(1.0, kTurn * hz * static_cast<double>(i) * kFiltered.tsamp);
  }
  return std::norm(sum) / static_cast<double>(samples.size());
}

double mean_power(const Samples& samples, double from_hz) {
  constexpr int kBins = 80;
  double sum = 0;
  for (int k = 0; k < kBins; ++k) sum += power_at(samples, from_hz + k / kFiltered.duration());
  return sum / kBins;
}

TEST(Conditioner, StrongLinesLeaveNoRingingAtEndsOrGaps) {
  const std::pair<Spans, double> cases[] = {
      {mains_lines(50), 50.13}, {{{7.298, 7.308}}, 7.3037}, {mains_lines(60), 300.2}};
  for (const auto& [lines, hz] : cases) {
    const Samples noise = white_samples(true);
    EXPECT_LT(rms_between(filtered(with_tone(noise, hz, 10), lines), filtered(noise, lines)), 0.08)
        << hz;
  }
}

TEST(Conditioner, OffsetDriftAndOtherFrequenciesPassUnchanged) {
  const auto others = [](double time) { return 1e4 + 3 * time + std::sin(kTurn * 37 * time); };
  const Samples noise = white_samples(true);
  EXPECT_LT(rms_between(filtered(with_signal(noise, others), mains_lines(50)),
                        with_signal(filtered(noise, mains_lines(50)), others)),
            0.03);
}

TEST(Conditioner, RemovesLinesFromStepsOfSeveralSamples) {
  const Shape shape{kFiltered.samples, 1e-4};
  const Conditioning what{
      .shape = shape, .finest_bin = 1e-3, .lines = {{49.5, 50.5}}, .line_rate = 2400};
  ASSERT_EQ(ConditioningPlan(what).factor, 4);
  const Samples noise = white_samples(true);
  const Samples tone = with_tone(noise, 50.13 * shape.tsamp / kFiltered.tsamp, 10);
  EXPECT_LT(rms_between(conditioned(tone, what).samples, conditioned(noise, what).samples), 0.08);
}

TEST(Conditioner, WideLinesDoNotLowerTheScaleOfTheNoise) {
  const Spans lines = mains_lines(50, 10);  // 36% of the spectrum
  const Samples input = with_tone(white_samples(false), 50, 3);
  const Outcome bare = conditioned(input, {.shape = kFiltered, .lines = lines});
  EXPECT_NEAR(bare.result.scale.unfiltered, 0.64, 0.002);
  EXPECT_NEAR(rms_between(bare.samples, Samples(input.size())), 0.8, 0.015);
  EXPECT_LT(mean_power(bare.samples, 49.6), 0.01);

  const Outcome measured = conditioned(input, everything(lines));
  EXPECT_NEAR(measured.result.scale.noise, 1, 0.02);
  EXPECT_EQ(measured.result.condition.value().knee, 0);
}

TEST(Conditioner, AliasesSpareSlowSignalsAndMostOfTheBand) {
  const auto plan = [](const Shape& shape, double width = 0.5) {
    return ConditioningPlan({.shape = shape, .lines = mains_lines(50, width)});
  };
  const ConditioningPlan slow = plan({10000, 0.01});
  EXPECT_GT(static_cast<double>(slow.notches.at(0).begin) * slow.bin_hz(), 49);
  const ConditioningPlan slower = plan({10000, 0.0437});
  EXPECT_NEAR(slower.share_of(slower.notches), 0.175, 0.01);
  EXPECT_THROW(plan(kFiltered, 30), InputError);
  EXPECT_THROW(plan({20, 0.002}), InputError);
}

Samples red_samples() {
  const Samples steps = white_samples(false, 2);
  double walk = 1e4;
  std::size_t step = 0;
  const auto red = [&](double) { return walk += 0.02 * steps[step++] + 0.01; };  // knee at 1.6 Hz
  return with_signal(white_samples(true), red);
}

TEST(Conditioner, WhiteningUndoesRedNoiseWithNoSpikeAtEndsOrGaps) {
  const Outcome outcome = conditioned(red_samples(), everything());
  const Samples samples = outcome.normalised();
  EXPECT_NEAR(outcome.result.condition.value().knee, 1.6, 0.4);
  EXPECT_LT(std::ranges::max(samples), 5);
  EXPECT_GT(std::ranges::min(samples), -5);
  for (const double hz : {0.2, 2.0, 100.0}) EXPECT_NEAR(mean_power(samples, hz), 1, 0.35) << hz;
}

TEST(Conditioner, KeepsASlowPulsar) {
  const auto pulses = [](double time) { return std::fmod(time, 8.3) < 0.1 ? 1.0 : 0.0; };  // S/N 25
  const Samples before = with_signal(white_samples(false), pulses);
  const Samples after = conditioned(before, everything()).normalised();
  double power_before = 0;
  double power_after = 0;
  for (int harmonic = 1; harmonic <= 60; ++harmonic) {
    power_before += power_at(before, harmonic / 8.3);
    power_after += power_at(after, harmonic / 8.3);
  }
  EXPECT_GT(std::sqrt(power_after / power_before), 0.85);
}

TEST(Conditioner, MendsFaultsAndFindsHum) {
  Samples samples = with_tone(white_samples(false), 60.02, 0.5);
  samples[777] = 1e3;
  std::fill_n(samples.begin() + 9000, 300, 0.25F);
  for (float& sample : std::span(samples).subspan(30000)) sample += 40;
  const Outcome outcome = conditioned(samples, everything());
  const Condition found = outcome.result.condition.value();
  EXPECT_EQ(std::tuple(found.outliers, found.runs, found.steps, found.mains),
            std::tuple(1, 1, 1, 60));
  EXPECT_TRUE(std::isnan(outcome.samples[777]) && std::isnan(outcome.samples[9150]));
  EXPECT_LT(power_at(outcome.normalised(), 60.02), 2);
  // Nothing is faded, so the ends keep their noise.
  const Samples ends = outcome.normalised();
  EXPECT_NEAR(rms_between({ends.begin(), ends.begin() + 200}, Samples(200)), 1, 0.15);
}

TEST(Conditioner, ThreadsAndUnitsChangeNoBit) {
  const Samples input = with_tone(white_samples(false), 50, 3);
  const Samples expected = filtered(input, mains_lines(50));
  for (const int exponent : {-40, 0, 57}) {
    Samples samples = input;
    for (float& sample : samples) sample = std::ldexp(sample, exponent);
    samples = conditioned(samples, {.shape = kFiltered, .lines = mains_lines(50)}, 3).samples;
    for (float& sample : samples) sample = std::ldexp(sample, -exponent);
    EXPECT_TRUE(samples == expected) << exponent;
  }
}

TEST(Conditioner, DataWithNothingInThemAreLeftAlone) {
  Samples lone(kFiltered.samples, NAN);
  lone[9] = 2;
  Samples constant(kFiltered.samples, 3.7F);
  for (Samples* samples : {&lone, &constant}) {
    const float before = (*samples)[9];
    const SampleScale scale{.pivot = before};
    HostBank bank(*samples, kFiltered.samples);
    Conditioner(nullptr, {.shape = kFiltered, .lines = mains_lines(50)}, 1, 1, nullptr)
        .apply(bank, {&scale, 1});
    EXPECT_EQ((*samples)[9], before);
  }
  EXPECT_TRUE(std::isnan(lone[10]));
}

TEST(Conditioner, WhiteNoiseOfAnyLengthAndRateIsMeasuredAsItIs) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> share;
  for (unsigned draw = 0; draw < 200; ++draw) {
    Conditioning what = everything();
    what.shape = {std::llround(256 * std::pow(16, share(random))),
                  1e-7 * std::pow(1e10, share(random))};
    Samples samples = white_samples(false, draw);
    samples.resize(what.shape.samples);
    const Conditioned result = conditioned(samples, what).result;
    EXPECT_NEAR(result.scale.noise, 1, 0.2) << draw;
    EXPECT_EQ(result.condition.value().mains, 0) << draw;
  }
}

void expect_as_the_reference(Backend& backend) {
  const Samples samples = with_tone(with_tone(red_samples(), 50.13, 10), 7.3037, 3);
  Conditioning in_coadds = everything({{49.5, 50.5}});
  in_coadds.shape.tsamp /= 4;
  in_coadds.finest_bin = 1;
  for (const Conditioning& what :
       {everything(), everything({{7.298, 7.308}, {49.5, 50.5}}), in_coadds,
        Conditioning{.shape = kFiltered, .lines = mains_lines(50)}}) {
    Samples own = samples;
    Validation validation;
    ConditioningOracle(what, samples, examine_samples(own, "test series"), 1)
        .validate(backend, validation);
    EXPECT_EQ(validation.conditioned_samples, kFiltered.samples);
    EXPECT_TRUE(validation.passed()) << testing::PrintToString(validation.faults);
  }
}

TEST(Conditioner, AgreesWithTheReference) {
  expect_as_the_reference(*make_cpu_backend(2));
}

TEST(OpenclConditioner, AgreesWithTheReference) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  expect_as_the_reference(*make_opencl_backend(choose_device(list_devices(), "")));
}

}  // namespace
}  // namespace pleat::test
