#include "plan/range_groups.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "base/maths/moments.hpp"
#include "plan/band_weights.hpp"
#include "plan/trial_lists.hpp"
#include "support/log_uniform.hpp"
#include "support/searches.hpp"
#include "timing/dispersion.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

constexpr Band kLBand{
    .lowest = 1182, .highest = 1582, .channel_width = 400.0 / 1023, .channels = 1024};

SpectraHeader header_of(const FilterbankSpec& spec) {
  return make_simulated_spectra(spec)->header();
}

DmSchedule groups_for(const SpectraHeader& header, const Settings& settings) {
  std::vector<std::string> warnings;
  return search_groups(header, settings, warnings);
}

TEST(Dispersion, MatchesAHandWorkedDelay) {
  // 4149.3776 s * 100 * (300^-2 - 400^-2)
  EXPECT_NEAR(100 * delay_per_dm(300, 400), 2.017059, 1e-6);
}

TEST(DmTrials, ExplicitStepsIncludeBothEnds) {
  EXPECT_EQ(dm_trials({0, 0.3, 0.1}, kLBand, 1), (std::vector{0.0, 0.1, 0.2, 0.3}));
  EXPECT_EQ(dm_trials({0, 999, 1}, kLBand, 1).size(), 1000U);
  EXPECT_EQ(dm_trials({30, 30}, kLBand, 1e-3), std::vector{30.0});
}

TEST(DmTrials, DerivedStepsSmearByOneBinOrByTheChannels) {
  const double bin = 2e-4;
  const std::vector<double> dms = dm_trials({5, 3000}, kLBand, bin);
  EXPECT_EQ(dms.front(), 5);
  for (std::size_t i = 1; i + 1 < dms.size(); ++i) {
    const double own = 8.3e3 * dms[i] * 0.391 / std::pow(1382, 3);  // the usual formula
    const double smearing = (dms[i] - dms[i - 1]) * sweep_per_dm(kLBand);
    ASSERT_LE(smearing, std::max(bin, own));
    ASSERT_GE(smearing, 0.88 * std::max(bin, own));
  }
  EXPECT_NEAR(dms.back(), 3000, 1.5);
}

TEST(AccelTrials, LeaveNoAccelerationMoreThanHalfAStepAway) {
  const double widest = 8 * kSpeedOfLight * 1e-3 / (600.0 * 600);
  for (const TrialSpan span : {TrialSpan{-100, 100}, {-3, 50}, {0, 2}, {20, 90}, {-90, -20}}) {
    const std::vector<double> accels = accel_trials(span, 600, 1e-3);
    EXPECT_LE(accels.front() - span.min, widest / 2);
    EXPECT_LE(span.max - accels.back(), widest / 2);
    EXPECT_LE(accels.size(), 3 + (span.max - span.min) / widest);
    for (std::size_t i = 1; i < accels.size(); ++i) EXPECT_LE(accels[i] - accels[i - 1], widest);
    EXPECT_EQ(std::count(accels.begin(), accels.end(), 0), span.min <= 0 && span.max >= 0 ? 1 : 0);
  }
}

TEST(TrialLists, AreRefusedPastTheirLimits) {
  EXPECT_TRUE(refuses<LimitError>([] { dm_trials({0, 1e6, 1e-6}, kLBand, 1); }, "limit"));
  EXPECT_TRUE(refuses<LimitError>([] { accel_trials({-1e3, 1e3}, 1e5, 1); }, "limited to 60"));
  EXPECT_TRUE(refuses<LimitError>([] { accel_trials({-9, 9}, 1e5, 1e-9); }, "limit"));
}

TEST(Resampling, RunsGiveTheReferencesSamples) {
  std::mt19937 random(5);
  for (int draw = 0; draw < 200; ++draw) {
    const Shape shape{static_cast<Count>(16 + random() % 5000), 0.37};
    const double duration = shape.duration() * (draw % 3 == 0 ? 1 : 1 + 0.011 * (random() % 200));
    const double drift = std::uniform_real_distribution(-1.0, 1.0)(random) * kMaxFrequencyDrift;
    const double accel = drift * kSpeedOfLight / duration;
    std::vector<float> ramp(shape.samples);
    std::iota(ramp.begin(), ramp.end(), 0.0F);

    const std::vector<pleat::Run> runs = resampling_runs(shape, {duration}, {accel});
    ASSERT_LE(std::ssize(runs), most_runs(shape.samples));
    std::vector<float> found(shape.samples);
    resample(ramp, runs, found);
    const std::vector<float> expected = reference::resample(ramp, shape.tsamp, {duration}, {accel});
    for (Count i = 0; i < shape.samples; ++i) {
      ASSERT_TRUE(found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i])))
          << "draw " << draw << ", sample " << i << ": " << found[i] << " for " << expected[i];
    }
  }
}

TEST(Passes, GiveEachRangeItsOwnStepsAndDecimation) {
  const SpectraHeader header = header_of({.shape = {1 << 23, 64e-6}, .channels = 256});
  Settings settings{.method = Method::ffa};
  apply_config(settings, "survey");
  const DmSchedule derived = groups_for(header, with(settings, {"dm=0:100"}));
  ASSERT_EQ(derived.groups.size(), 3U);
  EXPECT_EQ(derived.groups[0].decimation, 3);  // of 13 samples in a bin
  EXPECT_EQ(derived.groups[2].decimation, 6);  // of 32.6
  EXPECT_GT(derived.groups[0].series.size(), 2 * derived.groups[2].series.size());
  EXPECT_EQ(groups_for(header, with(settings, {"dm=0:100:1"})).groups.size(), 1U);
}

TEST(Passes, ShareSmearedDmsAndLeaveNoRangeAGap) {
  const SpectraHeader header =
      header_of({.shape = {1 << 23, 64e-6}, .channels = 1024, .fch1 = 1582, .foff = -0.39});
  const Band& band = header.observation.band.value();
  std::map<Count, std::vector<double>> dms;  // by range
  std::map<Count, double> bins;              // seconds
  Count high_groups = 0;
  for (const RangeGroup& group : groups_for(header, {}).groups) {
    const std::vector<double>& own = group.dedispersion->request().dms;
    for (const Range& range : group.ranges) {
      dms[range.number].insert(dms[range.number].end(), own.begin(), own.end());
      bins[range.number] = range.finest_bin(64e-6);
    }
    for (Count dm = 0; dm < std::ssize(own); ++dm)
      ASSERT_LE(group.dedispersion->loss(dm), kMostDedispersionLoss) << own[dm];
    EXPECT_LT(group.dedispersion->additions(), 1024 / 5);
    high_groups += own.back() > 2900 && group.ranges.front().method == Method::fourier ? 1 : 0;
  }
  EXPECT_EQ(high_groups, 1);
  for (auto& [range, own] : dms) {
    std::ranges::sort(own);
    EXPECT_EQ(own.front(), 0);
    EXPECT_GT(own.back(), 2970);
    for (std::size_t i = 1; i < own.size(); ++i) {
      ASSERT_GT(own[i], own[i - 1]);
      ASSERT_LE((own[i] - own[i - 1]) * sweep_per_dm(band),
                std::max(bins[range], channel_smearing(band, own[i])));
    }
  }
}

TEST(BandWeights, KeepNineTenthsOfAnySpectrumFromFlatToSteep) {
  for (const auto& [lowest, highest, most] :
       {std::tuple(1182., 1582., 1U), {400, 800, 1U}, {704, 4032, 2U}, {100, 8000, 4U}}) {
    std::vector<double> frequencies(500);
    for (int i = 0; i < 500; ++i) frequencies[i] = std::lerp(lowest, highest, i / 499.0);
    const std::vector<double> indices = spectral_indices(frequencies);
    EXPECT_LE(indices.size(), most);
    EXPECT_EQ(indices.front() == 0, lowest == 1182);
    const auto sum = [&](double power) {
      double total = 0;
      for (const double frequency : frequencies) total += std::pow(frequency / 1000, power);
      return total;
    };
    for (int tenths = 0; tenths >= -30; --tenths) {
      const double own = tenths / 10.0;
      double kept = 0;
      for (const double index : indices)
        kept = std::max(kept, sum(own + index) / std::sqrt(sum(2 * own) * sum(2 * index)));
      EXPECT_GT(kept, 0.91) << lowest << " MHz, index " << own;
    }
  }
}

TEST(Passes, KeepEnoughSamplesForABrightPulsarsSnr) {
  const auto decimation_of = [](Count spectra) {
    const Settings settings = ffa_settings({5, 6}, {240, 260}, {"dm=0"});
    return groups_for(header_of({.shape = {spectra, 1e-4}}), settings).groups.at(0).decimation;
  };
  EXPECT_EQ(decimation_of(1'000'000), 1);
  EXPECT_EQ(decimation_of(1 << 22), 8);
  EXPECT_EQ(decimation_of(1 << 26), 48);  // of 208 samples in a bin
}

TEST(Passes, LoseLittleMoreThanTheirOwnSweep) {
  const SpectraHeader header =
      header_of({.shape = {20000, 1e-3}, .channels = 32, .fch1 = 400, .foff = -3});
  const DmSchedule found = groups_for(header, ffa_settings({0.1, 1}, {32, 36}, {"dm=0:500:10"}));
  Count series = 0;
  for (const RangeGroup& group : found.groups) {
    for (const Count index : group.series) {
      EXPECT_EQ(index, series++);
      const double left = 20000 - 1e3 * found.dms[index] * delay_per_dm(307, 400);
      EXPECT_LE(group.shape.samples, left + 0.5);
      EXPECT_GE(group.shape.samples, 0.95 * left - 1);
    }
  }
  EXPECT_EQ(series, 51);
  EXPECT_TRUE(refuses<InputError>([&] { groups_for(header, with({}, {"dm=0:2000"})); }, "sweep"));
}

TEST(Passes, NeverCostTwoPercentOfSnr) {
  auto between = log_uniform(11);
  Count shared = 0;
  for (int draw = 0; draw < 40; ++draw) {
    const double top = between(150, 3000);
    const auto channels = static_cast<Count>(between(64, 700));
    const SpectraHeader header = header_of({.shape = {1 << 24, 1e-4},
                                            .channels = channels,
                                            .fch1 = top,
                                            .foff = -top * between(0.05, 0.6) / channels});
    const double period = between(0.005, 0.3);
    Settings settings = ffa_settings({period, 1.1 * period}, {50, 52});
    settings.ranges.push_back({Bounds<double>{7 * period, 7.5 * period}, Bounds<Count>{50, 52}});
    settings.dm = {0, 100 * period / 50 / sweep_per_dm(*header.observation.band)};
    for (const RangeGroup& group : groups_for(header, settings).groups) {
      const DedispersionPlan& plan = *group.dedispersion;
      shared += plan.additions() < 0.5 * channels ? 1 : 0;
      for (Count dm = 0; dm < std::ssize(group.series); ++dm) {
        ASSERT_LE(plan.loss(dm), kMostDedispersionLoss) << "draw " << draw;
        const std::vector<Count> delays = plan.applied_delays(dm);
        const auto [least, most] = std::ranges::minmax(delays);
        ASSERT_GE(least, 0);
        ASSERT_LE(most, plan.reach() * plan.request().store_decimation);
      }
    }
  }
  EXPECT_GT(shared, 40) << "sub-bands should save work in most groups";
}

TEST(RoughPlans, ErrFarLessThanTheirGapsAndHalveTheSubbands) {
  auto between = log_uniform(2);
  Count exact_rows = 0;
  Count rough_rows = 0;
  for (int draw = 0; draw < 12; ++draw) {
    const double top = between(300, 3000);
    const auto channels = static_cast<Count>(between(256, 1024));
    const SpectraHeader header = header_of({.shape = {1 << 24, 1e-4},
                                            .channels = channels,
                                            .fch1 = top,
                                            .foff = -top * between(0.05, 0.5) / channels});
    const double period = between(0.005, 0.1);
    const double sweep = sweep_per_dm(*header.observation.band);
    Settings settings = ffa_settings({period, 1.1 * period}, {50, 52});
    settings.dm = {0, between(500, 4000) * period / 50 / sweep};
    for (const RangeGroup& group : groups_for(header, settings).groups) {
      if (!group.rough_dedispersion) continue;
      const DedispersionPlan& rough = *group.rough_dedispersion;
      const std::vector<double>& dms = rough.request().dms;
      const Count stride = look_stride(std::ssize(dms));
      EXPECT_EQ(rough.applied_delays(0), group.dedispersion->applied_delays(0));
      std::vector<Count> looked;
      for (Count dm = 0; dm + 1 < std::ssize(dms); dm += stride) {
        looked.push_back(dm);
        const std::vector<Count> delays = rough.applied_delays(dm);
        Moments errors;
        for (Count row = 0; row < channels; ++row) {
          ASSERT_GE(delays[row], 0);
          ASSERT_LE(delays[row], rough.reach() * rough.request().store_decimation);
          errors.add(1e-4 * delays[row] - dms[dm] * delay_per_dm(header.frequencies[row], top),
                     std::pow(rough.weights()[row], 2));
        }
        // A quarter, and more in the top sub-band, which has no earlier samples to take.
        const double halfway = stride * (dms[dm + 1] - dms[dm]) * sweep / 2 / std::sqrt(12);
        ASSERT_LT(std::sqrt(errors.variance()), std::hypot(halfway / 3, 0.5 * group.shape.tsamp))
            << "draw " << draw << ", DM " << dms[dm];
      }
      const Summation summation = rough.summation(looked, kMostHalo / 2);
      EXPECT_LE(summation.halo, kMostHalo);
      rough_rows += summation.subband_rows;
      exact_rows += group.dedispersion->summation(looked, 0).subband_rows;
    }
  }
  EXPECT_LT(2 * rough_rows, exact_rows);
}

}  // namespace
}  // namespace pleat::test
