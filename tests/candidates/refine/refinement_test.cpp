#include "candidates/refine/refinement.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "support/in_memory.hpp"
#include "support/searches.hpp"
#include "timing/dispersion.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat {
namespace {

constexpr Shape kFoldedShape{1 << 15, 1e-3};

double root_mean_square(const auto& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

/// A candidate as a search would give it: the nearest boxcar, a little off in period.
Candidate candidate_near(const PulsarSpec& pulsar, double drift_in_widths) {
  const Count bins = std::min<Count>(250, static_cast<Count>(pulsar.period / kFoldedShape.tsamp));
  const Count width = std::max<Count>(1, static_cast<Count>(pulsar.duty_cycle * bins));
  const double drift = drift_in_widths * pulsar.duty_cycle / kFoldedShape.duration();
  return {
      .peak = {.period = 1 / (1 / pulsar.period + drift),
               .snr = static_cast<float>(pulsar.snr),
               .width = width,
               .bins = bins,
               .first_bin = (static_cast<Count>(pulsar.phase * bins) - width / 2 + bins) % bins},
      .motion = {0.9 * pulsar.motion.accel}};
}

/// Folds and fits, and does nothing else.
Settings bare_settings() {
  return {.clean = {.mend = false, .mains = 0}};
}

Observation observation_of(const std::vector<SeriesHeader>& headers,
                           const std::vector<Bounds<double>>& lines = {}) {
  Observation observation = observe(headers, {bare_settings(), Purpose::series_only});
  observation.lines = lines;
  return observation;
}

Refinement refine_series(const std::vector<float>& samples, const PulsarSpec& pulsar,
                         const std::vector<Bounds<double>>& lines = {}) {
  Findings findings{.inputs = {SeriesHeader{.shape = kFoldedShape}},
                    .ranges = {{.period_min = pulsar.period / 2,
                                .period_max = pulsar.period * 2,
                                .bins_min = 240,
                                .bins_max = 260,
                                .accels = pulsar.motion.accel == 0 ? 1 : 3,
                                .accel_max = 2 * pulsar.motion.accel}},
                    .lines = lines,
                    .candidates = {candidate_near(pulsar, 0.4)}};
  const test::Loaded data(observation_of({test::header_of(samples, kFoldedShape.tsamp)}, lines));
  refine_candidates(findings, data.residual, {});
  return findings.candidates[0].refined.value();
}

Candidate fold_samples(const std::vector<float>& samples, double period, double accel = 0) {
  const test::Loaded data(observation_of({test::header_of(samples, kFoldedShape.tsamp)}));
  return fold_candidate({.inputs = data.observation.inputs}, {period, {accel}}, data.residual, {});
}

/// What the noiseless pulse train gives as a template, in noise of variance 1.
double true_template_snr(std::span<const float> samples, std::span<const float> train) {
  double count = 0;
  double sum = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (std::isnan(samples[i])) continue;
    count += 1;
    sum += train[i];
  }
  double output = 0;
  double power = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (std::isnan(samples[i])) continue;
    output += (train[i] - sum / count) * samples[i];
    power += std::pow(train[i] - sum / count, 2);
  }
  return output / std::sqrt(power);
}

struct InjectedCase {
  const char* name;
  PulsarSpec pulsar;
  bool gaps = false;
  double drift = 0;  // of the baseline over the data, in standard deviations
};

TEST(Refinement, MatchesTheTrueTemplateAndStatesItsErrors) {
  constexpr int kDraws = 16;
  std::vector<double> all_pulls;
  for (const auto& [name, spec, gaps, drift] : std::vector<InjectedCase>{
           {"narrow", {.period = 0.5, .snr = 30, .duty_cycle = 0.005}},
           {"wide", {.period = 0.7, .snr = 30, .duty_cycle = 0.1}},
           {"very bright", {.period = 0.3137, .snr = 1000, .duty_cycle = 0.1}},
           {"few turns", {.period = 7.1, .snr = 30, .duty_cycle = 0.03}},
           {"few samples", {.period = 0.00431, .snr = 30, .duty_cycle = 0.25}},
           {"accelerated", {.period = 0.1, .snr = 30, .duty_cycle = 0.05, .motion = {20000}}},
           {"gaps", {.period = 0.9, .snr = 200, .duty_cycle = 0.1}, true},
           {"drift", {.period = 0.6, .snr = 30, .duty_cycle = 0.05}, false, 300}}) {
    SCOPED_TRACE(name);
    double ratio = 0;
    std::vector<double> pulls;
    for (int draw = 0; draw < kDraws; ++draw) {
      PulsarSpec pulsar = spec;
      pulsar.phase = (draw + 0.3) / kDraws;
      std::vector<float> train(kFoldedShape.samples);
      add_pulsar(train, kFoldedShape.tsamp, pulsar);
      std::vector<float> samples = make_noise(kFoldedShape, {.seed = 1 + all_pulls.size() + draw});
      for (Count i = 0; i < kFoldedShape.samples; ++i) {
        const bool missing = gaps && (i % 777 < 150 || (i > 9000 && i < 14000));
        samples[i] += missing ? NAN : train[i];
      }
      const double ideal = true_template_snr(samples, train);
      for (Count i = 0; i < kFoldedShape.samples; ++i) {
        samples[i] += static_cast<float>(1000 + drift * i / kFoldedShape.samples);
      }

      const Refinement fit = refine_series(samples, pulsar);
      ratio += fit.snr / ideal / kDraws;
      pulls.push_back((fit.period.value - pulsar.period) / fit.period.error);
      pulls.push_back((fit.ducy.value - pulsar.duty_cycle) / fit.ducy.error);
      EXPECT_EQ(std::isnan(fit.accel.error), pulsar.motion.accel == 0);
      if (pulsar.motion.accel != 0)
        pulls.push_back((fit.accel.value - pulsar.motion.accel) / fit.accel.error);
      EXPECT_TRUE(std::isnan(fit.dm.error));
      EXPECT_LT(std::abs(std::remainder(fit.phase - pulsar.phase, 1)),
                8 * pulsar.duty_cycle / pulsar.snr);
    }
    EXPECT_NEAR(ratio, 1, 0.025);
    EXPECT_NEAR(root_mean_square(pulls), 1, 0.4);
    all_pulls.insert(all_pulls.end(), pulls.begin(), pulls.end());
  }
  EXPECT_NEAR(root_mean_square(all_pulls), 1, 0.13);
}

TEST(Refinement, DoesNotTakeAVaryingPulseForNoise) {
  const PulsarSpec pulsar{.period = 0.5, .snr = 500, .duty_cycle = 0.03};
  std::vector<float> train(kFoldedShape.samples);
  add_pulsar(train, kFoldedShape.tsamp, pulsar);
  std::vector<float> samples = make_noise(kFoldedShape, {});
  // It is on for half the time, and twice as bright then.
  for (Count i = 0; i < kFoldedShape.samples; ++i) samples[i] += 2 * (i / 1000 % 2) * train[i];
  EXPECT_NEAR(refine_series(samples, pulsar).snr, 500, 25);
}

TEST(Refinement, DoesNotTakeASlightVariationForNoise) {
  for (const double duty : {0.03, 0.08, 0.2}) {
    for (const float depth : {0.02F, 0.04F, 0.06F, 0.1F, 0.2F}) {
      const PulsarSpec pulsar{.period = 1, .snr = 300, .duty_cycle = duty, .phase = 0.5};
      std::vector<float> train(kFoldedShape.samples);
      add_pulsar(train, kFoldedShape.tsamp, pulsar);
      std::vector<float> samples = make_noise(kFoldedShape, {});
      for (Count i = 0; i < kFoldedShape.samples; ++i) {
        // Half of the turns, in an order that does not repeat.
        const bool is_raised = (0x6D2C'B18EULL >> (i / 1000) & 1) != 0;
        samples[i] += (is_raised ? 1 + depth : 1 - depth) * train[i];
      }
      EXPECT_NEAR(refine_series(samples, pulsar).snr, 300, 12) << duty << " " << depth;
    }
  }
}

TEST(Refinement, LosesOnlyTheHarmonicsThatWereFilteredOut) {
  const PulsarSpec pulsar{.period = 0.2, .snr = 60, .duty_cycle = 0.02};
  const std::vector<Bounds<double>> lines{{22, 48}, {152, 448}};
  const std::vector<float> samples = test::pulsar_in_noise(kFoldedShape, pulsar);
  // Harmonic k has a power of exp(-0.00285 k^2). Those from 5 to 9 and from 31 hold 29% of it.
  EXPECT_NEAR(refine_series(samples, pulsar, lines).snr, 60 * std::sqrt(0.71), 3);
}

TEST(Refinement, FindsANarrowPulseInRedNoise) {
  const PulsarSpec pulsar{.period = 2, .snr = 15, .duty_cycle = 0.01};
  const Refinement fit =
      refine_series(test::pulsar_in_noise(kFoldedShape, pulsar, {.red_knee = 2}), pulsar);
  EXPECT_NEAR(fit.snr, 13.8, 3);  // 15 sqrt(sum of T^2 / (1 + 16 / k^2), over the sum of T^2)
  EXPECT_NEAR(fit.ducy.value, 0.01, 0.003);
  EXPECT_LT(fit.log10_false_alarm, -15);
}

/// The false-alarm chances of 40 folds of noise, rising.
std::vector<double> chances_in_noise(double period, double red_knee) {
  std::vector<double> chances;
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    const auto noise = make_noise({1 << 12, 1e-3}, {.red_knee = red_knee, .seed = seed});
    chances.push_back(std::pow(10, fold_samples(noise, period).refined.value().log10_false_alarm));
  }
  std::ranges::sort(chances);
  return chances;
}

TEST(Refinement, FalseAlarmsAreNoCommonerThanClaimed) {
  const std::vector<double> white = chances_in_noise(0.0617, 0);
  EXPECT_LT(white[10], 0.8);
  // The last has three turns, which are too few to measure the red noise well.
  for (const auto& chances : {white, chances_in_noise(0.0617, 20), chances_in_noise(1.2, 5)}) {
    EXPECT_GT(chances[0], 1e-3);
    EXPECT_GT(chances[10], 0.1);
  }
}

TEST(Refinement, TakesUnflaggedCandidatesFirstAndReadsEachSeriesOnce) {
  const PulsarSpec pulsar{.period = 0.5, .snr = 20};
  const std::vector<float> samples = test::pulsar_in_noise(kFoldedShape, pulsar);
  Findings findings{.inputs = {3, SeriesHeader{.dm = 7, .shape = kFoldedShape}}};
  std::array<std::atomic<int>, 3> reads{};
  std::vector<SeriesHeader> headers;
  headers.reserve(reads.size());
  for (std::atomic<int>& own : reads)
    headers.push_back(test::header_of(samples, kFoldedShape.tsamp, &own));
  const test::Loaded data(observation_of(headers));
  const auto asked = [&] { return std::vector<int>(reads.begin(), reads.end()); };
  findings.candidates.assign(5, candidate_near(pulsar, 0));
  findings.candidates[0].verdict = Verdict().with(Reason::on_line);
  findings.candidates[1].verdict = Verdict().with(Reason::on_line);
  findings.candidates[1].series = 1;
  findings.candidates[2].snr_by_dm = {{5, 11}, {7, 20}};
  findings.candidates[3].series = 2;
  findings.candidates[4].peak.period = 20;  // under two turns
  refine_candidates(findings, data.residual, {.refine = {.candidates = 0}});
  EXPECT_EQ(asked(), (std::vector{0, 0, 0}));
  // With no review, they stay in this order.
  refine_candidates(findings, data.residual,
                    {.sift = {.folds = false}, .refine = {.candidates = 4}});

  EXPECT_EQ(asked(), (std::vector{1, 0, 1}));
  std::vector<bool> refined;
  refined.reserve(findings.candidates.size());
  for (const Candidate& each : findings.candidates) refined.push_back(each.refined.has_value());
  EXPECT_EQ(refined, (std::vector{true, false, true, true, false}));
  const Refinement fit = findings.candidates[2].refined.value();
  EXPECT_EQ(fit.dm.value, 7);
  EXPECT_EQ(fit.dms, (std::vector<float>{5, 7}));
  EXPECT_EQ(fit.dm_snrs, (std::vector<float>{11, 20}));
}

TEST(Refinement, FoldsAtANamedPeriod) {
  const PulsarSpec pulsar{.period = 0.4, .snr = 40, .duty_cycle = 0.04, .phase = 0.8};
  std::vector<float> samples = test::pulsar_in_noise(kFoldedShape, pulsar);
  const Peak exact = fold_samples(samples, pulsar.period).peak;
  EXPECT_NEAR(exact.snr, 0.94 * 40, 3);  // a boxcar's share of a Gaussian
  EXPECT_NEAR(exact.phase(), 0.8, 0.005);
  EXPECT_NEAR(exact.duty_cycle(), 0.048, 0.012);

  for (float& sample : samples) sample *= 1e-25F;
  const Candidate off = fold_samples(samples, 1 / (2.5 + 0.8 / kFoldedShape.duration()));
  const Refinement fit = off.refined.value();
  EXPECT_LT(off.peak.snr, 10);
  EXPECT_NEAR(fit.snr, 40, 3);
  EXPECT_NEAR(fit.period.value, 0.4, 4 * fit.period.error);

  using test::refuses;
  EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 0.0019); }, "two samples"));
  EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 17); }, "half the data"));
  EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 1, 1e9); }, "acceleration"));
  for (const float value : {0.0F, 0.1F, NAN}) {
    std::ranges::fill(samples, value);
    EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 0.4); },
                                    std::isnan(value) ? "is NaN" : "the data are constant"));
  }
  samples.assign(samples.size(), NAN);
  samples[0] = 1;
  samples[1] = 2;
  EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 0.4); }, "a.dat: nothing"));
}

TEST(Refinement, FoldsAFaintPulseOfAnyWidth) {
  for (const double duty_cycle : {0.004, 0.03, 0.15, 0.3}) {
    const PulsarSpec pulsar{.period = 0.4, .snr = 10, .duty_cycle = duty_cycle};
    const Refinement fit =
        fold_samples(test::pulsar_in_noise(kFoldedShape, pulsar), 0.403).refined.value();
    EXPECT_NEAR(fit.snr, 10, 3) << duty_cycle;
    EXPECT_NEAR(fit.period.value, 0.4, 4 * fit.period.error) << duty_cycle;
  }
}

TEST(Refinement, FindsTheDmAndDrawsThePulseInUnitsOfNoise) {
  const PulsarSpec pulsar{.period = 0.2513, .snr = 40, .duty_cycle = 0.04, .phase = 0.3};
  Observation observation = observe(
      make_simulated_spectra({.shape = {1 << 14, 1e-3}, .channels = 64, .pulsars = {{pulsar, 60}}}),
      {test::with({}, {"dm=80", "clean.flag_sigma=0"}), Purpose::series_only});
  const test::Loaded data(std::move(observation));
  const Refinement fit =
      fold_candidate({.inputs = data.observation.inputs}, {0.2515}, data.residual, {})
          .refined.value();
  EXPECT_NEAR(fit.snr, 40, 3);
  EXPECT_NEAR(fit.period.value, pulsar.period, 3 * fit.period.error);
  EXPECT_NEAR(fit.dm.value, 60, 3 * fit.dm.error);
  // The arrival time's error, sigma sqrt(2) / snr, over the delays' spread of sweep / sqrt(12).
  EXPECT_NEAR(fit.dm.error, 0.52, 0.08);
  EXPECT_NEAR(fit.phase, 0.3, 0.005);
  EXPECT_NEAR(fit.dms[std::ranges::max_element(fit.dm_snrs) - fit.dm_snrs.begin()], 60, 3);

  const Count bins = std::ssize(fit.profile);
  EXPECT_NEAR(std::ranges::max_element(fit.model) - fit.model.begin() + 0.5, 0.3 * bins, 1);
  std::vector<float> residuals = fit.profile;
  std::ranges::transform(residuals, fit.model, residuals.begin(), std::minus());
  EXPECT_NEAR(root_mean_square(residuals), 1, 0.2);
  EXPECT_TRUE(std::ranges::is_sorted(fit.subband_frequencies));
  for (std::vector<float> plane : {fit.time_phase, fit.frequency_phase}) {
    ASSERT_EQ(std::ssize(plane), 32 * bins);
    for (Count i = 0; i < 32 * bins; ++i) plane[i] -= fit.model[i % bins] / std::sqrt(32.0F);
    EXPECT_NEAR(root_mean_square(plane), 1, 0.06);
  }
}

}  // namespace
}  // namespace pleat
