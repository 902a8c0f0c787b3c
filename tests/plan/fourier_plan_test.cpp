#include "plan/range_groups.hpp"
#include "plan/reach.hpp"
#include "plan/trial_lists.hpp"
#include "support/log_uniform.hpp"
#include "support/searches.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

constexpr Shape kSurveyShape{1 << 23, 64e-6};

std::string methods_of(const Settings& settings, const Shape& shape = kSurveyShape) {
  std::string methods;
  for (const RangePlan& part : make_plan(settings, shape).ranges)
    methods += part.is_fourier() ? 'F' : 't';
  return methods;
}

TEST(Methods, TheTreeKeepsWhatItDoesFasterOrMoreExactly) {
  EXPECT_EQ(methods_of({}), "FFFFFFFtt");
  EXPECT_EQ(methods_of(with({}, {"method=fourier"})), "FFFFFFF");
  for (const char* key : {"method=ffa", "clean.whiten=false", "score.width_growth=1.2"})
    EXPECT_EQ(methods_of(with({}, {key})), "ttttt") << key;
  EXPECT_EQ(methods_of({.ranges = {{.period = Bounds<double>{0.714, 0.715}}}}), "t");
  EXPECT_EQ(methods_of({.ranges = {{.period = Bounds<double>{0.5, 12}}}}, {1 << 20, 64e-6}), "Ft");
}

TEST(Methods, DefaultRangesLeaveNoGapAndPositionsStayInTheSpectrum) {
  auto between = log_uniform(7);
  for (int draw = 0; draw < 200; ++draw) {
    const Shape shape{static_cast<Count>(between(4000, 1e7)), between(5e-6, 10)};
    const Plan plan =
        make_plan(with({}, {draw % 2 == 0 ? "method=auto" : "method=fourier"}), shape);
    double reached = std::max(1e-3, 8 * shape.tsamp);
    for (const RangePlan& part : plan.ranges) {
      ASSERT_NEAR(part.range.period.min / reached, 1, 1e-9) << draw;
      reached = part.range.period.max;
      if (!part.is_fourier()) continue;
      const FourierTrials& trials = part.fourier;
      const double step = 2 / static_cast<double>(trials.bins) / shape.duration();
      EXPECT_NEAR(1 / trials.period(0), 1 / part.range.period.min, step);
      EXPECT_NEAR(1 / trials.period(trials.rows() - 1), 1 / reached, step);
      EXPECT_GE(trials.spectrum.size, 2 * trials.spectrum.coadds);
      EXPECT_GE(trials.position(trials.steps().min) >> 32, 2U);
      EXPECT_LT(trials.reach(), trials.spectrum.size);
    }
    EXPECT_DOUBLE_EQ(reached, shape.duration() / 2);
  }
}

TEST(Thresholds, RiseWithTheTrialsUnlessOneIsGiven) {
  const Plan plan = make_plan({}, kSurveyShape);
  EXPECT_GT(plan.least_snr(1), 7.1);
  EXPECT_LT(plan.least_snr(1), 7.3);
  EXPECT_EQ(plan.least_snr(8), 7);
  EXPECT_EQ(make_plan(with({}, {"threshold.snr_min=7"}), kSurveyShape).least_snr(1), 7);
}

TEST(Reach, SaysWhichPeriodsItCannotAfford) {
  const auto reach_of = [](const Shape& shape, Overrides overrides) {
    std::vector<std::string> warnings;
    const Plan plan = make_plan(within_reach(with({}, overrides), shape, 1, warnings), shape);
    const double shortest = plan.ranges.front().range.period.min;
    EXPECT_EQ(warnings.size(), shortest > 1e-3 ? 1U : 0U);
    return shortest;
  };
  EXPECT_EQ(reach_of(kSurveyShape, {}), 1e-3);
  EXPECT_EQ(reach_of(kSurveyShape, {"accel=-100:100"}), 1e-3);
  EXPECT_GT(reach_of(kSurveyShape, {"accel=-300:300", "jerk=-3:3"}), 1e-3);
  EXPECT_EQ(reach_of(kSurveyShape, {"accel=-300:300", "jerk=-3:3", "reach.period=0.001"}), 1e-3);
  EXPECT_GT(reach_of({Count{1} << 28, 64e-6}, {}), 1e-3);
}

TEST(FastRanges, TakeFewerSamplesAndBinsAsTheSmearingGrows) {
  const auto spectra = make_simulated_spectra(
      {.shape = {1 << 21, 128e-6}, .channels = 512, .fch1 = 1582, .foff = -400.0 / 512});
  const Band& band = spectra->header().observation.band.value();
  std::vector<std::string> warnings;
  const DmSchedule found = search_groups(spectra->header(), {}, warnings);
  double reached = 0;
  Count decimation = 0;
  for (const RangeGroup& group : found.groups) {
    const Range& first = group.ranges.front();
    if (first.period.min >= 0.1) continue;
    const std::vector<double>& dms = group.dedispersion->request().dms;
    const double smearing = std::max(channel_smearing(band, dms.front()), 4 * 128e-6);
    EXPECT_LT(dms.front() - reached, 0.003 * reached + 1e-9);
    EXPECT_LE(4 * group.shape.tsamp, smearing);
    EXPECT_GT(8 * group.shape.tsamp, smearing);
    EXPECT_LE(first.period.min, std::max(smearing, 8 * 128e-6));
    EXPECT_LE(first.finest_bin(0), std::max(smearing, first.period.min / 8));
    EXPECT_GE(group.ranges.back().period.max, 0.1);  // slower ones join at high DMs
    reached = dms.back();
    decimation = group.decimation;
  }
  EXPECT_NEAR(reached, 3000, 10);
  EXPECT_EQ(decimation, 8);
  EXPECT_TRUE(warnings.empty());

  const auto shortest_of = [&](const char* dms) {
    return search_groups(spectra->header(), with({}, {dms}), warnings)
        .groups[0]
        .ranges[0]
        .period.min;
  };
  EXPECT_EQ(shortest_of("dm=1000:1001:0.1"), 8 * 128e-6);
  EXPECT_TRUE(warnings.empty());
  EXPECT_GT(shortest_of("dm=1000:1001"), 2e-3);
  EXPECT_EQ(warnings.size(), 1U);
}

}  // namespace
}  // namespace pleat::test
