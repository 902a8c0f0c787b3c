#include "plan/plan.hpp"

#include <cmath>
#include <numbers>

#include "backend/host_peaks.hpp"
#include "backend/reference/ffa.hpp"
#include "base/errors.hpp"
#include "plan/direct/significance.hpp"
#include "plan/ffa/merge_tree.hpp"
#include "support/searches.hpp"
#include "verify/bench.hpp"

namespace pleat::test {
namespace {

Plan workload_plan(const std::string& name) {
  const Workload workload = make_workload(name, {.method = Method::ffa}, {});
  return make_plan(workload.settings, workload.shape);
}

testing::AssertionResult plan_refused(const Settings& settings, const Shape& shape,
                                      std::string_view words) {
  return refuses<InputError>([&] { make_plan(settings, shape); }, words);
}

TEST(FfaTrials, AreAsManyAsRiptides) {
  EXPECT_EQ(workload_plan("survey").trials(), 1'061'190);
  EXPECT_EQ(workload_plan("coarse").trials(), 1'177'827);
  EXPECT_EQ(workload_plan("short").trials(), 6'249'535);
  EXPECT_NEAR(static_cast<double>(workload_plan("survey").work()), 5.6e8, 0.1e8);
}

TEST(FfaTrials, WidthsGrowUpToHalfOfTheFewestBins) {
  using Widths = std::vector<Count>;
  EXPECT_EQ(boxcar_widths(240, {}), (Widths{1, 2, 3, 4, 6, 9, 13, 19, 28, 42, 63, 94, 120}));
  EXPECT_EQ(boxcar_widths(240, {.max_duty = 0.2}), (Widths{1, 2, 3, 4, 6, 9, 13, 19, 28, 42}));
  EXPECT_EQ(boxcar_widths(2, {}), Widths{1});
  EXPECT_EQ(boxcar_widths(32, {.width_growth = 2, .max_duty = 0.5}), (Widths{1, 2, 4, 8, 16}));
}

TEST(FfaTrials, PeriodsRiseThroughTheRangeWithoutGaps) {
  for (const Plan& plan :
       {workload_plan("coarse"), make_plan({.method = Method::ffa}, {20'000, 0.01})}) {
    for (const RangePlan& range : plan.ranges) {
      const FfaTrials& trials = range.ffa;
      // One bin of drift over the observation, with room for the samples that no row holds.
      const double step = 3 / plan.shape.duration() / static_cast<double>(range.range.bins.min);
      EXPECT_NEAR(1 / trials.period(0), 1 / range.range.period.min, step);
      EXPECT_NEAR(1 / trials.period(trials.count - 1), 1 / range.range.period.max, step);
      for (Count trial = 1; trial < trials.count; ++trial) {
        const double gap = 1 / trials.period(trial - 1) - 1 / trials.period(trial);
        // As in riptide, rounding can end a transform on the period that starts the next.
        ASSERT_GT(gap, -1e-12) << trial;
        ASSERT_LT(gap, step) << trial;
      }
    }
  }
}

TEST(DirectTrials, CoverTheTopOctaveOneSampleOfDriftApart) {
  const Plan plan = workload_plan("direct");
  const DirectTrials& trials = plan.ranges.at(0).direct;
  EXPECT_NEAR(static_cast<double>(plan.trials()), 65'536 * std::numbers::ln2, 1.5);
  EXPECT_NEAR(static_cast<double>(plan.work()), 3.0e9, 0.05e9);
  EXPECT_DOUBLE_EQ(trials.period(0, 0), 0.24);
  EXPECT_NEAR(trials.period(1, 0) / trials.period(0, 0), 1 + 1.0 / 65'536, 1e-11);

  const PeriodogramAxes axes(plan, 0);
  EXPECT_NEAR(axes.period(0), 0.004, 1e-7);
  EXPECT_NEAR(axes.period(axes.rows() - 1), 0.48, 1e-5);
  for (Count row = 1; row < axes.rows(); ++row) {
    ASSERT_GT(axes.period(row), axes.period(row - 1)) << row;
    const auto [trial, halvings] = axes.trial_and_halvings(row);
    ASSERT_EQ(axes.row_of(trial, halvings), row);
  }
}

TEST(Ranges, DefaultToHalfTheObservationWithBinsThatFollowThePeriod) {
  const Shape shape{1 << 23, 64e-6};
  std::vector<std::pair<double, Count>> starts;
  const Plan plan = make_plan({}, shape);
  for (const RangePlan& part : plan.ranges) {
    starts.emplace_back(part.range.period.min, part.range.bins.min);
    EXPECT_EQ(part.range.detrend_width, 0);
  }
  EXPECT_EQ(starts, (decltype(starts){{1e-3, 16},
                                      {1 / 480.0, 32},
                                      {1 / 120.0, 64},
                                      {1 / 30.0, 128},
                                      {0.1, 256},
                                      {0.5, 512},
                                      {2, 1024},
                                      {12, 1920},
                                      {100, 3840}}));
  EXPECT_DOUBLE_EQ(plan.ranges.back().range.period.max, shape.duration() / 2);
}

TEST(Ranges, PlainOnesGoFromATenthOfASecondToAnEighthOfTheObservation) {
  const Shape shape{1 << 23, 64e-6};
  const Plan plan =
      make_plan({.period_grid = PeriodGrid::riptide, .clean = {.whiten = false}}, shape);
  EXPECT_TRUE(plan.warnings.empty());
  double reached = 0.1;
  for (const RangePlan& part : plan.ranges) {
    EXPECT_DOUBLE_EQ(part.range.period.min, reached);
    reached = part.range.period.max;
    EXPECT_DOUBLE_EQ(part.range.detrend_width, std::max(4.0, reached / 2));
  }
  EXPECT_DOUBLE_EQ(reached, shape.duration() / 8);
}

TEST(Ranges, DefaultsSuitCoarseAndBriefData) {
  EXPECT_DOUBLE_EQ(make_plan({}, {4000, 1800}).ranges.front().range.period.min, 8 * 1800);
  EXPECT_LT(make_plan({}, {4000, 64e-6}).ranges.front().range.period.min, 0.256 / 8);
  for (Count samples = 8; samples < 300; ++samples) {
    EXPECT_GT(make_plan({}, {samples, 1}).trials(), 0) << samples;
  }
}

TEST(Ranges, ShortPeriodsTakeFewerBinsAtFullResolution) {
  const Plan plan = make_plan(ffa_settings({0.0105, 1}, {240, 260}), {50'000, 1e-3});
  const FfaTrials& first = plan.ranges.front().ffa;
  EXPECT_EQ(first.stages.front().factor, 1);
  EXPECT_EQ(first.transforms.front().bins, 10);
  EXPECT_NEAR(first.period(0), 0.0105, 1e-6);
  EXPECT_EQ(plan.ranges.back().range.bins, (Bounds<Count>{240, 260}));
}

TEST(Ranges, AWindowNarrowerThanOneTrialIsNotEmpty) {
  for (const double period : {0.0105, 0.3}) {
    const Settings settings = ffa_settings({period, period * (1 + 1e-9)}, {240, 260});
    EXPECT_GE(make_plan(settings, {50'000, 1e-3}).trials(), 1) << period;
  }
}

TEST(Ranges, AreCappedAtHalfTheObservationWithAWarning) {
  const Plan plan = make_plan(ffa_settings({1, 100}, {240, 260}), {50'000, 1e-3});
  EXPECT_DOUBLE_EQ(plan.ranges.back().range.period.max, 25);
  ASSERT_EQ(plan.warnings.size(), 1U);
  EXPECT_NE(plan.warnings[0].find("half the observation"), std::string::npos);
}

TEST(Ranges, AShortDetrendingWindowDrawsAWarning) {
  const auto warnings = [](const char* width) {
    return make_plan(ffa_settings({1, 8}, {240, 260}, {width}), {50'000, 1e-3}).warnings.size();
  };
  EXPECT_EQ(warnings("detrend.width=1.9"), 1U);
  EXPECT_EQ(warnings("detrend.width=2"), 0U);
  EXPECT_EQ(warnings("detrend.width=0"), 0U);
}

TEST(Ranges, DetrendingAveragesBlocksOnlyInLongWindows) {
  const Shape shape{50'000, 1e-3};
  EXPECT_EQ(make_detrend(4, shape), (Detrend{39, 101}));
  EXPECT_EQ(make_detrend(0.2, shape), (Detrend{1, 201}));
  EXPECT_EQ(make_detrend(0, shape), Detrend{});
}

TEST(Limits, ImpossibleSearchesAreRefused) {
  const Shape shape{50'000, 1e-3};
  EXPECT_TRUE(plan_refused(ffa_settings({30, 40}, {240, 260}), shape, "half the observation"));
  EXPECT_TRUE(plan_refused(ffa_settings({1e-4, 1e-3}, {240, 260}), shape, "two samples"));
  EXPECT_TRUE(plan_refused({}, {3, 1}, "too few"));
  EXPECT_TRUE(plan_refused(ffa_settings({10, 20}, {4000, 4100}, {"score.width_growth=1"}), shape,
                           "score.width_growth"));
}

// Listing these searches, let alone running them, would exhaust the machine.
TEST(Limits, HugeSearchesAreRefusedBeforeAnythingIsAllocated) {
  const Shape huge{Count{1} << 40, 1e-3};
  EXPECT_TRUE(plan_refused(ffa_settings({1, 2}, {240, 260}), huge, "over the limit"));
  const Shape large{Count{1} << 30, 1e-3};
  EXPECT_TRUE(plan_refused(direct_settings({1, 2}), large, "direct.downsample"));
  EXPECT_TRUE(plan_refused(direct_settings({1, 2}, {"direct.max_additions=0"}), large,
                           "trials are over the limit"));

  const Plan plan = make_plan(ffa_settings({100, 101}, {240, 260}, {"memory.limit_mb=64"}), large);
  EXPECT_THROW(make_reference_backend(1)->prepare(plan, {}), LimitError);
}

TEST(MergeTree, ClosedFormsEqualTheRoundingRule) {
  const auto rounded = [](Count s, Count part, Count m) {
    return std::llround(static_cast<double>(s * (part - 1)) / static_cast<double>(m - 1));
  };
  std::vector<Count> sizes{8195, 65'536, 100'003};
  for (Count m = 2; m < 300; ++m) sizes.push_back(m);
  for (const Count m : sizes) {
    for (Count s = 0; s < m; ++s) {
      const Term term{.first = 7, .rows = m, .row = s, .shift = 3};
      const Term head = head_of(term);
      const Term tail = tail_of(term);
      const Count t = rounded(s, m - m / 2, m);
      ASSERT_TRUE(head.first == 7 && head.rows == m / 2 && head.row == rounded(s, m / 2, m) &&
                  head.shift == 3 && tail.first == 7 + m / 2 && tail.rows == m - m / 2 &&
                  tail.row == t && tail.shift == 3 + s - t)
          << "profile " << s << " of " << m;
    }
  }
}

TEST(Significance, GammaThresholdsMatchWorkedValues) {
  const double chance = std::exp(-20);
  EXPECT_NEAR(gamma_threshold(1, chance), 20.000, 1e-3);
  EXPECT_NEAR(gamma_threshold(128, chance / 479), 221.061, 1e-3);
  EXPECT_NEAR(gamma_threshold(1024, chance / 256), 1254.618, 1e-3);
}

// Q(1, x) = exp(-x) and Q(3, x) = exp(-x) (1 + x + x^2/2). Long doubles reach 150 sigma.
TEST(Significance, GaussianEquivalentHoldsFarIntoTheTail) {
  const auto log_tail = [](double z) {
    return static_cast<double>(std::log(std::erfc(z / std::numbers::sqrt2_v<long double>) / 2));
  };
  for (const double x : {0.1, 1.0, 3.0, 20.0, 200.0, 640.0, 650.0, 700.0, 800.0, 10'000.0}) {
    EXPECT_NEAR(log_tail(gaussian_equivalent(NoiseModel::power, 1, x - 1)), -x, 1e-6) << x;
    EXPECT_NEAR(log_tail(gaussian_equivalent(NoiseModel::power, 3, x - 3)),
                std::log(1 + x + x * x / 2) - x, 1e-6)
        << x;
  }
  EXPECT_NEAR(gaussian_equivalent(NoiseModel::power, 100'000'000, 5e4), 5, 0.01);
  EXPECT_TRUE(std::isfinite(gaussian_equivalent(NoiseModel::power, 4096, 1e30)));
  // A bin whose samples are all 0, or nearly.
  for (const double excess : {-5000.0, -4096.0, -4096 + 1e-9, -4095.9, -4000.0}) {
    EXPECT_NEAR(gaussian_equivalent(NoiseModel::power, 4096, excess), -35.8, 0.1) << excess;
  }
  EXPECT_DOUBLE_EQ(gaussian_equivalent(NoiseModel::gaussian, 16, 28), 7);
}

TEST(GroupHits, KeepsTheBestOfEachChain) {
  const auto hit = [](Count trial, double frequency, float snr, Count width) {
    return Peak{.trial = trial, .period = 1 / frequency, .snr = snr, .width = width};
  };
  // The first three span more than the radius, but each is within it of the next.
  const std::vector<Peak> hits{hit(5, 9.0, 8, 1),  hit(2, 9.84, 9, 1), hit(0, 10, 7, 1),
                               hit(4, 9.05, 8, 3), hit(1, 9.92, 8, 1), hit(4, 9.05, 8, 2)};
  EXPECT_EQ(group_hits(hits, 0.1), (std::vector{hits[1], hits[5]}));
  EXPECT_TRUE(group_hits({}, 0.1).empty());
}

TEST(NoiseFloor, FollowsAPowerLawOfKnownScatter) {
  const Plan plan = make_plan(ffa_settings({0.1, 2}, {32, 36}), {100'000, 1e-3});
  const RangePlan& range = plan.ranges.at(0);
  // Values alternate between 3 and 5 times the law: median 4, interquartile range 2.
  const auto law = [](double frequency) { return std::pow(frequency, -0.3); };
  std::vector<float> samples;
  for (const Count trial : range.floor.trials) {
    const double factor = samples.size() % 2 == 0 ? 3 : 5;
    samples.push_back(static_cast<float>(factor * law(1 / range.ffa.period(trial))));
  }
  const NoiseFloor floor(range.floor, samples, 1);
  for (const double frequency : {0.5, 1.0, 3.0, 10.0}) {
    EXPECT_NEAR(floor.at(frequency, 0) / law(frequency), 4 + 8 * 2 / 1.349, 0.3) << frequency;
  }
}

TEST(NoiseFloor, LiesAboveWhiteNoiseAndUnderAModestPulsar) {
  const Plan plan = make_plan(ffa_settings({0.1, 1}, {32, 36}), {50'000, 2e-3});
  const SeriesResult result = reference_search(plan, make_noise(plan.shape, {}));
  EXPECT_TRUE(result.peaks.empty());
  const NoiseFloor floor = reference::fit_noise_floor(result.periodograms.at(0), plan, 0, 0);
  for (Count width = 0; width < std::ssize(plan.ranges[0].ffa.widths); ++width) {
    for (const double frequency : {1.0, 3.0, 10.0}) {
      EXPECT_NEAR(floor.at(frequency, width), 6, 1.5) << frequency << " Hz, width " << width;
    }
  }
}

TEST(NoiseFloor, RemovesThePeaksOfRedNoise) {
  const Shape shape{50'000, 2e-3};
  const auto peaks = [&](const char* floor) {
    const Plan plan = make_plan(
        ffa_settings({0.1, 2}, {32, 36}, {floor, "score.max_duty=0.2", "clean.whiten=false"}),
        shape);
    std::size_t count = 0;
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
      count +=
          reference_search(plan, make_noise(shape, {.red_knee = 8, .seed = seed})).peaks.size();
    }
    return count;
  };
  EXPECT_GT(peaks("threshold.floor_sigma=0"), 30U);
  EXPECT_LE(peaks("threshold.floor_sigma=8"), 1U);
}

TEST(NoiseFloor, NeverHidesABrightSignalInANarrowRange) {
  const Shape shape{2000, 2e-2};
  const double lowest = 2.5;  // Hz
  // Spans are in units of 1/duration. A floor is first fitted at 40.
  for (const double span : {0.1, 3.0, 39.0, 41.0, 50.0}) {
    const double highest = lowest + span / shape.duration();
    const Plan plan = make_plan(ffa_settings({1 / highest, 1 / lowest}, {12, 14}), shape);
    for (int place = 0; place <= 16; ++place) {
      const double frequency = lowest + (highest - lowest) * place / 16;
      for (const PulsarSpec& pulsar : {PulsarSpec{1 / frequency, 20, 0.1},
                                       {1 / frequency, 3000, 0.1},
                                       {1 / frequency, 3000, 0.4}}) {
        const Peak best = best_peak(reference_search(plan, pulsar_in_noise(shape, pulsar)));
        EXPECT_NEAR(1 / best.period, frequency, 0.5 / shape.duration())
            << "span " << span << ", place " << place << ", S/N " << pulsar.snr << ", duty cycle "
            << pulsar.duty_cycle;
      }
    }
  }
}

}  // namespace
}  // namespace pleat::test
