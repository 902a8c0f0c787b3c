#include "backend/cpu/cpu_backend.hpp"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>
#include <random>

#include "base/errors.hpp"
#include "verify/validation.hpp"

namespace pleat {
namespace {

constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();

/// Times are in samples, and amplitudes in deviations of the noise.
struct Signal {
  Count samples = 0;
  double period = 1;
  double width = 1;
  double height = 0;
  double offset = 0;
  double wander = 0;  // each step of a random walk
  double swell = 0;   // a slow sinusoid
  bool power = false;
  std::vector<Interval> missing;
};

std::vector<float> generate(const Signal& signal, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::normal_distribution<double> gaussian;
  std::exponential_distribution<double> exponential;
  std::vector<float> samples(signal.samples);
  double level = signal.offset;
  for (Count i = 0; i < signal.samples; ++i) {
    const auto time = static_cast<double>(i);
    const double from_pulse = std::remainder(time - 0.3 * signal.period, signal.period);
    const double turns = time / static_cast<double>(signal.samples);
    level += signal.wander * gaussian(random);
    samples[i] =
        static_cast<float>(level + (signal.power ? exponential(random) : gaussian(random)) +
                           signal.height * std::exp(-std::pow(from_pulse / signal.width, 2)) +
                           signal.swell * std::sin(2 * std::numbers::pi * turns));
  }
  for (const Interval& gap : signal.missing) {
    std::fill(samples.begin() + gap.begin, samples.begin() + gap.end, kMissing);
  }
  return samples;
}

SampleScale scale_of(const Signal& signal) {
  return {.pivot = static_cast<float>(signal.offset)};
}

Plan plan_for(Settings settings, const Signal& signal) {
  if (!settings.method) settings.method = Method::ffa;
  return make_plan(settings, {.samples = signal.samples, .tsamp = 1});
}

RangeSettings range(double shortest, double longest, Count fewest_bins, Count most_bins,
                    double detrend_width) {
  return {Bounds<double>{shortest, longest}, Bounds<Count>{fewest_bins, most_bins}, detrend_width};
}

Settings direct(double shortest, double longest, double detrend_width, DirectSettings settings) {
  return {.method = Method::direct,
          .ranges = {{.period = Bounds<double>{shortest, longest}, .detrend_width = detrend_width}},
          .direct = settings};
}

SeriesResult search(Backend& backend, const Plan& plan, const Signal& signal, bool periodograms) {
  return search_series(*backend.prepare(plan, {.periodograms = periodograms}), generate(signal),
                       scale_of(signal));
}

double tolerance(double snr) {
  return 2e-3 + 1e-4 * std::abs(snr);
}

void expect_close(const Periodogram& found, const Periodogram& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(expected[i]) && std::isnan(found[i])) continue;
    ASSERT_NEAR(found[i], expected[i], tolerance(expected[i])) << "at " << i;
  }
}

void expect_close(Peak found, const Peak& expected) {
  EXPECT_NEAR(found.snr, expected.snr, tolerance(expected.snr));
  found.snr = expected.snr;
  EXPECT_EQ(found, expected) << "trial " << found.trial << " for " << expected.trial << ", bin "
                             << found.first_bin << " for " << expected.first_bin;
}

void expect_close(const Hit& found, const Hit& expected) {
  EXPECT_EQ(
      std::tie(found.range, found.trial, found.halvings, found.level, found.bin),
      std::tie(expected.range, expected.trial, expected.halvings, expected.level, expected.bin));
  EXPECT_NEAR(found.snr, expected.snr, tolerance(expected.snr));
  EXPECT_NEAR(found.before, expected.before, 1e-4 * expected.value);
  EXPECT_NEAR(found.after, expected.after, 1e-4 * expected.value);
}

template <typename T>
void expect_all_close(const std::vector<T>& found, const std::vector<T>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) expect_close(found[i], expected[i]);
}

void expect_identical(const SeriesResult& found, const SeriesResult& expected) {
  EXPECT_EQ(found.flat, expected.flat);
  EXPECT_EQ(found.precision, expected.precision);
  EXPECT_EQ(found.floor_samples, expected.floor_samples);
  EXPECT_EQ(found.peaks, expected.peaks);
  EXPECT_EQ(found.hits, expected.hits);
  const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  for (std::size_t i = 0; i < found.periodograms.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(found.periodograms[i], expected.periodograms.at(i), same));
  }
}

struct Case {
  std::string name;
  Settings settings;
  Signal signal;
  friend void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }
};

std::vector<Case> cases() {
  return {
      {"ThreeRangesTwoTrends",
       {.ranges = {range(150, 190, 60, 67, 3001), range(700, 900, 240, 251, 9000),
                   range(2000, 9000, 31, 47, 3001)}},
       {.samples = 50'021, .period = 171.37, .width = 4, .height = 1}},
      {"FewBins",
       {.ranges = {range(2, 40, 2, 37, 0)}},
       {.samples = 3001, .period = 9.13, .width = 0.8, .height = 2}},
      {"MostBinsFewRows",
       {.ranges = {range(8190, 8193, 8190, 8192, 0)}},
       {.samples = 41'003, .period = 8191.5, .width = 20, .height = 3}},
      {"RowsDownToTwo",
       {.ranges = {range(200, 2400, 33, 40, 0)}},
       {.samples = 4999, .period = 1203, .width = 30, .height = 3}},
      {"StreamedNodes",
       {.ranges = {range(96, 98, 96, 97, 20'000)}},
       {.samples = 1'000'003, .period = 96.613, .width = 2, .height = 0.2}},
      {"NarrowWindow",
       {.ranges = {{.period = Bounds<double>{100.4, 100.5}, .detrend_width = 0}}},
       {.samples = 100'003, .period = 100.45, .width = 2, .height = 0.5}},
      {"WideBoxcarsRiptideScale",
       {.ranges = {range(300, 400, 100, 110, 5000)},
        .score = {.scale = Scale::riptide, .width_growth = 1.1, .max_duty = 0.5}},
       {.samples = 30'011, .period = 333.3, .width = 40, .height = 0.5}},
      {"OffsetAndRedNoise",
       {.ranges = {range(500, 3000, 120, 130, 40'000)}},
       {.samples = 90'001, .period = 777, .width = 9, .height = 4, .offset = 1e6, .wander = 0.1}},
      {"SwellLeftIn",
       {.ranges = {range(20'000, 20'200, 1000, 1010, 0)}},
       {.samples = 1'000'003, .period = 20'101, .width = 30, .height = 300, .swell = 1000}},
      {"VeryBright",
       {.ranges = {range(1000, 1012, 1000, 1011, 0)}},
       {.samples = 100'003, .period = 1005.21, .width = 30, .height = 1e4}},
      {"BrightAndBroadInManyBins",
       {.ranges = {range(8000, 8002, 8000, 8001, 0)}},
       {.samples = 400'009, .period = 8000.5, .width = 2000, .height = 20}},
      {"GapsAndShortWindows",
       {.ranges = {range(60, 90, 30, 35, 150), range(60, 90, 30, 35, 450)}},
       {.samples = 20'011,
        .period = 71.3,
        .width = 2,
        .height = 1,
        .missing = {{0, 7}, {5000, 5001}, {8000, 9500}, {19'990, 20'010}}}},
      {"DirectHalvings",
       direct(4, 133, 1000, {.step = 3}),
       {.samples = 4099, .period = 23.41, .width = 1, .height = 1.5, .missing = {{100, 160}}}},
      {"DirectManyRows",
       direct(2.5, 2.501, 0, {}),
       {.samples = 200'003, .period = 2.5004, .width = 0.5, .height = 0.3, .offset = 1e6}},
      {"DirectDownsampled",
       direct(2000, 4100, 9000, {.step = 5, .downsample = 7}),
       {.samples = 50'021, .period = 3001, .width = 10, .height = 2, .wander = 0.01}},
      {"DirectPower",
       direct(8, 40, 0, {.step = 2, .noise = NoiseModel::power}),
       {.samples = 2003, .period = 17.3, .width = 1, .height = 2, .power = true}},
      {"DirectPowerGivenMean",
       direct(16, 80, 0,
              {.step = 2, .downsample = 2, .noise = NoiseModel::power, .noise_mean = 1.1}),
       {.samples = 4001, .period = 37.3, .width = 1, .height = 3, .power = true}},
  };
}

class CpuCase : public testing::TestWithParam<Case> {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

Plan in_precision(Plan plan, Precision precision) {
  plan.machine.cpu.precision = precision;
  return plan;
}

TEST_P(CpuCase, AgreesWithTheReferenceOnEveryTarget) {
  const Signal& signal = GetParam().signal;
  const Plan plan = in_precision(plan_for(GetParam().settings, signal), Precision::single);
  const Plan half = in_precision(plan, Precision::half);
  const Oracle oracle(plan, generate(signal), scale_of(signal), 2);
  const SeriesResult& expected = oracle.expected();
  ASSERT_FALSE(expected.peaks.empty());
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    const SeriesResult found = search(*make_cpu_backend(1), plan, signal, true);
    EXPECT_EQ(found.precision, Precision::single);
    expect_all_close(found.periodograms, expected.periodograms);
    expect_all_close(found.peaks, expected.peaks);
    expect_all_close(found.hits, expected.hits);
    // Without periodograms most boxcars are ruled out unseen.
    expect_identical(search(*make_cpu_backend(1), plan, signal, false), found);
    if (plan.is_direct()) continue;

    const SeriesResult in_half = search(*make_cpu_backend(1), half, signal, true);
    if (in_half.precision == Precision::single) {
      expect_identical(in_half, found);
      continue;
    }
    Validation validation;
    oracle.compare_periodograms(in_half, validation);
    oracle.compare_peaks(half, in_half, validation);
    EXPECT_TRUE(validation.passed()) << validation.worst.share << " of the tolerance, and "
                                     << testing::PrintToString(validation.faults);
    expect_identical(search(*make_cpu_backend(1), half, signal, false), in_half);
  }
}

TEST_P(CpuCase, ThreadsChangeNothing) {
  const Signal& signal = GetParam().signal;
  for (const Precision precision : {Precision::half, Precision::single}) {
    const Plan plan = in_precision(plan_for(GetParam().settings, signal), precision);
    if (plan.is_direct() && precision == Precision::half) continue;
    const SeriesResult expected = search(*make_cpu_backend(1), plan, signal, true);
    for (const int threads : {2, 7}) {
      expect_identical(search(*make_cpu_backend(threads), plan, signal, true), expected);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, CpuCase, testing::ValuesIn(cases()),
                         testing::PrintToStringParamName());

TEST(CpuBackend, ABatchGivesWhatSingleSeriesDoAndReportsProgress) {
  constexpr Count kSeries = 5;
  for (const Case& test : {cases().front(), cases().back()}) {
    const Plan plan = plan_for(test.settings, test.signal);
    std::mutex mutex;
    double done = 0;
    const auto progress = [&](double series) {
      const std::scoped_lock lock(mutex);
      done += series;
    };
    const auto backend = make_cpu_backend(3);
    const auto searcher = backend->prepare(plan, {.series = kSeries, .progress = progress});
    ASSERT_EQ(searcher->footprint().batch, kSeries);
    for (unsigned i = 0; i < kSeries; ++i) {
      std::ranges::copy(generate(test.signal, i),
                        searcher->samples(0).begin() + i * test.signal.samples);
    }
    searcher->upload(0, std::vector<SampleScale>(kSeries));
    searcher->launch(0);
    const std::vector<SeriesResult> results = searcher->collect(0);
    EXPECT_NEAR(done, kSeries, 1e-9);

    const auto single = backend->prepare(plan, {});
    for (unsigned i = 0; i < kSeries; ++i) {
      expect_identical(results.at(i), search_series(*single, generate(test.signal, i), {}));
    }
  }
}

TEST(CpuBackend, ConstantAndMissingSeriesAreFlat) {
  const auto backend = make_cpu_backend(2);
  for (const Settings& settings :
       {Settings{.ranges = {range(60, 90, 30, 35, 450)}}, direct(8, 40, 0, {})}) {
    const Plan plan = plan_for(settings, {.samples = 2003});
    const auto searcher = backend->prepare(plan, {});
    for (const float value : {0.1F, kMissing}) {
      EXPECT_TRUE(search_series(*searcher, std::vector(2003, value), {.pivot = 0.1F}).flat);
    }
  }
}

TEST(CpuBackend, ShrinksToFitItsMemoryLimitOrRefuses) {
  const Signal signal{.samples = 400'009, .period = 130.1, .width = 2, .height = 0.3};
  Settings settings{.ranges = {range(128, 140, 64, 64, 0)}};
  const auto backend = make_cpu_backend(8);
  const Plan roomy = plan_for(settings, signal);
  settings.machine.memory_mb = 6;
  const Plan tight = plan_for(settings, signal);
  ASSERT_GT(backend->footprint(roomy, {}).host_bytes, 6 * kMebibyte);
  EXPECT_LE(backend->footprint(tight, {}).host_bytes, 6 * kMebibyte);
  expect_identical(search(*backend, tight, signal, false), search(*backend, roomy, signal, false));

  settings.machine.memory_mb = 2;
  EXPECT_THROW(backend->prepare(plan_for(settings, signal), {}), LimitError);
}

}  // namespace
}  // namespace pleat
