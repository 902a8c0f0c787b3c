#include "candidates/refine/refinement.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "candidates/refine/spectra_fold.hpp"
#include "clean/series/series_filter.hpp"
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
  refine_candidates(findings, {series_folds([&](Count) { return LoadedSeries{samples}; })}, {});
  return findings.candidates[0].refined.value();
}

Candidate fold_samples(const std::vector<float>& samples, double period, double accel = 0) {
  const Shape shape{std::ssize(samples), kFoldedShape.tsamp};
  return fold_candidate({.inputs = {SeriesHeader{.path = "a.dat", .shape = shape}}},
                        {period, {accel}},
                        {series_folds([&](Count) { return LoadedSeries{samples}; })}, {});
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

TEST(Refinement, LosesOnlyTheHarmonicsThatWereFilteredOut) {
  const PulsarSpec pulsar{.period = 0.2, .snr = 60, .duty_cycle = 0.02};
  const std::vector<Bounds<double>> lines{{22, 48}, {152, 448}};
  std::vector<float> samples = test::pulsar_in_noise(kFoldedShape, pulsar);
  SeriesFilter(kFoldedShape, lines, false, 1).apply(samples);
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
  std::vector<Count> asked;
  const FoldInput input{series_folds([&](Count series) {
    asked.push_back(series);
    return LoadedSeries{samples};
  })};
  findings.candidates.assign(5, candidate_near(pulsar, 0));
  findings.candidates[0].interference = true;
  findings.candidates[1].interference = true;
  findings.candidates[1].series = 1;
  findings.candidates[2].snr_by_dm = {{5, 11}, {7, 20}};
  findings.candidates[3].series = 2;
  findings.candidates[4].peak.period = 20;  // under two turns
  refine_candidates(findings, input, {.refine = {.candidates = 0}});
  EXPECT_TRUE(asked.empty());
  refine_candidates(findings, input, {.refine = {.candidates = 4}});

  EXPECT_EQ(asked, (std::vector<Count>{0, 2}));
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
    EXPECT_TRUE(refuses<InputError>([&] { fold_samples(samples, 0.4); }, "a.dat: nothing"));
  }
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

struct HeldSpectra final : SpectrumSource {
  explicit HeldSpectra(const FilterbankSpec& spec) {
    const auto source = make_simulated_spectra(spec);
    held = source->header();
    bytes.resize(spec.shape.samples * held.spectrum_bytes());
    source->read({0, spec.shape.samples}, bytes);
  }

  [[nodiscard]] const SpectraHeader& header() const override { return held; }
  void read(Interval spectra, std::span<std::byte> out) const override {
    std::memcpy(out.data(), &bytes[spectra.begin * held.spectrum_bytes()], out.size());
  }
  [[nodiscard]] double value(Count index) const {
    return held.encoding == Encoding::bytes ? std::to_integer<int>(bytes[index])
                                            : reinterpret_cast<const float*>(bytes.data())[index];
  }

  /// Flags nothing.
  [[nodiscard]] Cleaning cleaning() const {
    const Count channels = held.channels();
    const Count spectra = held.observation.shape.samples;
    Cleaning made{.block = 1001};
    for (Count c = 0; c < channels; ++c) {
      double sum = 0;
      double squares = 0;
      for (Count t = 0; t < spectra; ++t) {
        sum += value(t * channels + c) / spectra;
        squares += std::pow(value(t * channels + c), 2) / spectra;
      }
      made.means.push_back(static_cast<float>(sum));
      made.gains.push_back(static_cast<float>(1 / std::sqrt(squares - sum * sum)));
    }
    made.flagged.resize(channels * ceil_div(spectra, made.block));
    made.fills.resize(made.flagged.size());
    return made;
  }

  SpectraHeader held;
  std::vector<std::byte> bytes;
};

/// Cleans, delays and bins one sample at a time.
std::vector<double> fold_by_hand(const HeldSpectra& spectra, const Cleaning& cleaning,
                                 const refine::FoldPlan& plan, Count subbands) {
  const SpectraHeader& header = spectra.held;
  const Count channels = header.channels();
  std::vector<Count> first_cells(plan.starts.back());  // by step
  for (Count s = 0; s < plan.subints(); ++s) {
    plan.for_each_bin({plan.starts[s], plan.starts[s + 1]}, [&](Count step, Count bin) {
      first_cells[step] = s * subbands * plan.bins + bin;
    });
  }
  const double top = std::ranges::max(header.frequencies);
  std::vector<double> sums(plan.subints() * subbands * plan.bins);
  std::vector<double> values(channels);
  for (Count t = 0; t < plan.shape.samples / plan.decimation * plan.decimation; ++t) {
    const Count cells = t / cleaning.block * channels;
    double sum = 0;
    double good = 0;
    for (Count c = 0; c < channels; ++c) {
      values[c] = (spectra.value(t * channels + c) - cleaning.means[c]) * cleaning.gains[c];
      if (cleaning.flagged[cells + c] != 0) values[c] = NAN;
      if (std::isnan(values[c])) continue;
      sum += values[c];
      good += 1;
    }
    for (Count c = 0; c < channels; ++c) {
      const double delay = plan.guess.dm * delay_per_dm(header.frequencies[c], top);
      const Count step = t / plan.decimation - std::llround(delay / plan.step());
      if (step < 0 || step >= plan.starts.back()) continue;
      const Count rank = header.frequencies[0] == top ? channels - 1 - c : c;
      const double value = values[c] - (cleaning.zero_dm ? sum / good : 0);
      const double fill = cleaning.zero_dm ? 0 : cleaning.fills[cells + c];
      sums[first_cells[step] + rank * subbands / channels * plan.bins] +=
          std::isnan(value) ? fill : value;
    }
  }
  return sums;
}

TEST(SpectraFold, EqualsAFoldByHandOnAnyThreadsMemoryAndVectors) {
  for (int variant = 0; variant < 4; ++variant) {
    SCOPED_TRACE(variant);
    HeldSpectra spectra({.shape = {20011, 1e-3},
                         .channels = 21,
                         .fch1 = 800,
                         .foff = variant % 3 == 0 ? 2 : -2,
                         .bits = variant < 2 ? 8 : 32});
    Cleaning cleaning = spectra.cleaning();
    cleaning.zero_dm = variant % 2 == 1;
    std::mt19937 random(variant);
    for (auto& flag : cleaning.flagged) flag = random() % 5 == 0;
    for (float& fill : cleaning.fills) fill = static_cast<float>(random() % 100) / 200;
    if (spectra.held.encoding == Encoding::floats) {
      const float missing = NAN;
      for (std::size_t i = 0; i < spectra.bytes.size(); i += 4 * 97) {
        std::memcpy(&spectra.bytes[i], &missing, 4);
      }
    }
    std::vector<refine::FoldPlan> plans;
    std::vector<std::vector<double>> expected;
    for (const refine::Guess& guess : {refine::Guess{0.0371, 20, {500}, 0.2, 0.1},
                                       {1.1, 3000, {}, 0.9, 0.05},
                                       {4.3, 0, {}, 0.5, 0.2}}) {
      if (variant == 0 && guess.period < 1) continue;  // so that the shortest step is long
      plans.push_back(refine::plan_spectra_fold(guess, spectra.held, 8));
      expected.push_back(fold_by_hand(spectra, cleaning, plans.back(), 4));
    }
    const auto fold = [&](int threads, std::optional<Count> memory_mb) {
      std::vector<std::vector<double>> sums(plans.size());
      refine::fold_spectra(spectra, cleaning, plans,
                           {.refine = {.subbands = 4}, .machine = {memory_mb}}, threads,
                           [&](Count i, refine::Cube& cube) { sums[i] = cube.sums; });
      return sums;
    };
    for (const auto target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      const auto sums = fold(1, {});
      for (std::size_t p = 0; p < plans.size(); ++p) {
        EXPECT_TRUE(std::ranges::equal(sums[p], expected[p],
                                       [](double a, double b) { return std::abs(a - b) < 5e-3; }))
            << hwy::TargetName(target) << ", plan " << p;
      }
    }
    hwy::SetSupportedTargetsForTest(0);
    EXPECT_TRUE(fold(3, {}) == fold(1, {}));
    EXPECT_TRUE(fold(3, 3) == fold(1, {}));
  }
}

TEST(Refinement, FindsTheDmAndDrawsThePulseInUnitsOfNoise) {
  const PulsarSpec pulsar{.period = 0.2513, .snr = 40, .duty_cycle = 0.04, .phase = 0.3};
  const HeldSpectra spectra({.shape = {1 << 14, 1e-3}, .channels = 64, .pulsars = {{pulsar, 60}}});
  const Cleaning cleaning = spectra.cleaning();
  Findings findings{.inputs = {spectra.held.observation}};
  findings.inputs[0].value().dm = 80;
  const Refinement fit =
      fold_candidate(findings, {0.2515}, {spectra_folds(spectra, cleaning)}, {}).refined.value();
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
