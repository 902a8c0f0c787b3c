#include <hwy/targets.h>

#include <numbers>
#include <random>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/fourier_peaks.hpp"
#include "base/maths/moments.hpp"
#include "clean/series/exposure.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

double log_uniform(std::mt19937& random, double low, double high) {
  return low * std::pow(high / low, std::uniform_real_distribution(0.0, 1.0)(random));
}

/// With no noise, but on the scale of noise of variance 1.
Peak peak_of_bare(const PulsarSpec& pulsar, const Plan& plan) {
  std::vector<float> samples(plan.shape.samples);
  add_pulsar(samples, plan.shape.tsamp, pulsar);
  SeriesResult result =
      search_series(*make_cpu_backend(1)->prepare(plan, {}), samples, {.noise = 1});
  calibrate_peaks(result.peaks, {}, 0, plan);
  return best_peak(result);
}

// A cosine of height a in N samples has an S/N of a sqrt(N / 2).
TEST(FourierReference, GivesASinusoidItsHandWorkedSnrAndPhase) {
  const Plan plan =
      make_plan(fourier_settings({19, 21}, 8, {"threshold.floor_sigma=0"}), {2000, 1});
  std::vector<float> samples(2000);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double time = static_cast<double>(i) + 0.5;
    samples[i] = static_cast<float>(std::cos(2 * std::numbers::pi * (time / 20 - 0.25)));
  }
  const Peak peak = best_peak(
      search_series(*make_reference_backend(1)->prepare(plan, {}), samples, {.noise = 1}));
  EXPECT_NEAR(peak.snr, std::sqrt(1000.0), 0.025 * std::sqrt(1000.0));
  EXPECT_NEAR(2000 / peak.period, 100, 0.04);
  EXPECT_NEAR(peak.phase(), 0.25, 1.0 / 32);
  EXPECT_EQ(peak.duty_cycle(), 0.5);
}

TEST(FourierSearch, KeepsTheSnrPeriodPhaseAndWidthOfResolvedPulses) {
  std::mt19937 random(3);
  Moments kept;
  for (int draw = 0; draw < 60; ++draw) {
    const Count bins = Count{16} << draw % 6;
    const double period = static_cast<double>(bins) * log_uniform(random, 1, 9);
    const Shape shape{static_cast<Count>(period * log_uniform(random, 20, 300)), 1};
    const PulsarSpec pulsar{.period = period,
                            .snr = 20,
                            .duty_cycle = log_uniform(random, 2.0 / bins, 0.4),
                            .phase = log_uniform(random, 0.01, 1)};
    const Peak peak = peak_of_bare(
        pulsar,
        make_plan(fourier_settings({period / 1.1, period * 1.1}, bins, {"threshold.floor_sigma=0"}),
                  shape));
    SCOPED_TRACE(draw);
    EXPECT_GT(peak.snr, 0.95 * pulsar.snr);
    EXPECT_LT(peak.snr, 1.02 * pulsar.snr);
    EXPECT_NEAR(shape.duration() / peak.period, shape.duration() / period, pulsar.duty_cycle / 2);
    EXPECT_NEAR(std::remainder(peak.phase() - pulsar.phase, 1), 0, pulsar.duty_cycle / 2);
    EXPECT_NEAR(peak.duty_cycle() / pulsar.duty_cycle, 1.2, 0.3);
    kept.add(peak.snr / pulsar.snr);
  }
  EXPECT_GT(kept.sum / kept.count, 0.975);
}

// Over 2.5 turns some phases have three pulses and others two, which is 20% in S/N.
TEST(FourierSearch, CountsThePulsesOfAFewTurns) {
  const Plan plan = make_plan(fourier_settings({1900, 2100}, 64), {5000, 1});
  for (const double phase : {0.25, 0.75}) {
    const PulsarSpec pulsar{.period = 2000, .snr = 20, .duty_cycle = 0.04, .phase = phase};
    EXPECT_NEAR(peak_of_bare(pulsar, plan).snr, 20, 0.8) << phase;
  }
}

// The last level's greatest bin is the size of one amplitude, times the mean cosine within 1/16
// turn.
TEST(FourierSearch, ScreensNoiseOnTheScaleOfItsVariance) {
  const Plan plan = make_plan(fourier_settings({100, 1000}, 16), {1 << 20, 1});
  const Periodogram snrs =
      search(*make_cpu_backend(1), plan, make_noise(plan.shape, {}), {.periodograms = true})
          .periodograms.at(0);
  Moments last;
  for (std::size_t i = 2; i < snrs.size(); i += 3) last.add(snrs[i]);
  constexpr double kHalfBin = std::numbers::pi / 8;
  EXPECT_NEAR(last.sum / last.count,
              std::sqrt(std::numbers::pi / 2) * std::sin(kHalfBin) / kHalfBin, 0.02);
}

TEST(ScreenCells, NominateTheBestOfEachChain) {
  const Plan plan = make_plan(fourier_settings({10, 20}, 8, {"threshold.snr_min=7"}), {1000, 1});
  ScreenCells cells(plan.ranges[0].fourier);
  // A trial of level 1 is a cell. 120 is chained to 122, but 124 is cut off by a cell under 7.
  for (const auto& [trial, snr] : {std::pair(120, 9.0F), {121, 8}, {122, 12}, {123, 6}, {124, 8}})
    cells.enter(1, trial, snr);
  cells.enter(1, 150, 5);
  cells.enter(0, 301, 5.5F);
  std::vector<std::pair<int, Count>> found;
  for (const Nominee& own : cells.nominees()) found.emplace_back(own.level, own.trial);
  EXPECT_EQ(found, (decltype(found){{1, 122}, {1, 124}, {0, 301}}));
}

class FourierOnCpu : public testing::Test {
 protected:
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_F(FourierOnCpu, AgreesWithTheReferenceOnEveryTarget) {
  std::mt19937 random(5);
  for (int draw = 0; draw < 16; ++draw) {
    const Count bins = Count{8} << draw % 8;
    // From profiles whose upper harmonics are past the Nyquist frequency, to coadds of many
    // samples.
    const double period = static_cast<double>(bins) * log_uniform(random, 0.4, 12);
    const Shape shape{static_cast<Count>(period * log_uniform(random, 3, 16000.0 / bins)), 1};
    Settings settings = fourier_settings({period / 1.4, period * 1.2}, bins);
    settings.detrend_width = draw % 3 == 0 ? 4 * period : 0;
    std::vector<float> samples = pulsar_in_noise(
        shape, {.period = period, .snr = draw % 5 == 0 ? 3000.0 : 15, .duty_cycle = 3.0 / bins},
        {.seed = static_cast<std::uint64_t>(draw)});
    std::fill_n(samples.begin() + shape.samples / 3, shape.samples / 20, NAN);
    const Oracle oracle = oracle_for(make_plan(settings, shape), samples);
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      for (const Precision precision : {Precision::single, Precision::half}) {
        const Validation check = oracle.validate(*make_cpu_backend(1), {.cpu = {precision}});
        EXPECT_TRUE(check.passed() && check.peaks > 0)
            << "draw " << draw << " on " << hwy::TargetName(target) << ": " << check.worst.share
            << " of the tolerance, and " << testing::PrintToString(check.faults);
      }
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_F(FourierOnCpu, GivesTheSameOnAnyThreadsAndBesideTheTree) {
  const Shape shape{60'001, 1e-3};
  const std::vector<float> samples = pulsar_in_noise(shape, {.period = 0.0731, .snr = 200});
  const Plan plan = make_plan({}, shape);
  ASSERT_TRUE(plan.ranges.front().is_fourier() && !plan.ranges.back().is_fourier());
  const SeriesResult alone = search(*make_cpu_backend(1), plan, samples);
  EXPECT_EQ(search(*make_cpu_backend(3), plan, samples, {.periodograms = true}).peaks, alone.peaks);
  EXPECT_NEAR(best_peak(alone).period, 0.0731, 1e-6);
  EXPECT_EQ(alone.floor_samples.size(), plan.ranges.size());
}

TEST(FourierValidation, CatchesWrongAndMissingPeaks) {
  const Plan plan = make_plan(fourier_settings({90, 130}, 64), {20'011, 1});
  const Oracle oracle = oracle_for(
      plan, pulsar_in_noise(plan.shape, {.period = 107.3, .snr = 14, .duty_cycle = 0.05}));
  const auto faults_after = [&](const std::function<void(std::vector<Peak>&)>& corrupt) {
    SeriesResult result = oracle.expected();
    result.peaks = {best_peak(result)};
    corrupt(result.peaks);
    Validation validation;
    oracle.compare_peaks(plan, result, validation);
    return validation.fault_count;
  };
  EXPECT_EQ(faults_after([](auto& /*peaks*/) {}), 0);
  EXPECT_GT(faults_after([](auto& peaks) { peaks.clear(); }), 0);
  EXPECT_GT(faults_after([](auto& peaks) { peaks[0].snr += 0.02F; }), 0);
  EXPECT_GT(faults_after([](auto& peaks) { peaks[0].first_bin ^= 4; }), 0);
  EXPECT_GT(faults_after([](auto& peaks) { peaks.push_back(peaks[0]); }), 0);
}

}  // namespace
}  // namespace pleat::test
