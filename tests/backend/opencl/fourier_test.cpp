#include "backend/opencl/fixture.hpp"

namespace pleat::test {
namespace {

/// Has every size of profile up to 256 bins, and noise floors.
Settings usual_fourier(Overrides overrides = {}) {
  return fourier_settings({0.2, 0.5}, 256, overrides);
}

TEST_F(Opencl, FourierAgreesAtEverySizeOfProfile) {
  EXPECT_TRUE(agrees(oracle_with_pulsar(fourier_settings({2, 2.6}, 1024), kTypical)));
}

TEST_F(Opencl, FourierAgreesPastTheNyquistFrequencyAndOnLongCoadds) {
  EXPECT_TRUE(agrees(oracle_with_pulsar(fourier_settings({2.1, 23}, 32), {3001, 1})));
  EXPECT_TRUE(agrees(oracle_with_pulsar(fourier_settings({2, 3}, 16), {300'007, 1e-4})));
  for (const Count samples : {37, 64, 129, 1030})
    EXPECT_TRUE(agrees(
        oracle_with_pulsar(fourier_settings({8, 12}, 8, {"threshold.snr_min=2"}), {samples, 1})))
        << samples;
}

TEST_F(Opencl, FourierTakesGapsTrendsAndTheTreeBesideIt) {
  Settings settings;
  settings.ranges = {{Bounds<double>{0.02, 0.03}, Bounds<Count>{16, 16}, 0.5},
                     {Bounds<double>{0.03, 0.04}, Bounds<Count>{16, 16}, 0},
                     {Bounds<double>{2.5, 3}, Bounds<Count>{246, 252}, 7}};
  const Plan plan = make_plan(settings, kTypical);
  ASSERT_TRUE(plan.ranges[1].is_fourier() && !plan.ranges[2].is_fourier());
  std::vector<float> samples = series_for(plan);
  add_pulsar(samples, kTypical.tsamp, {.period = 0.0337, .snr = 20, .duty_cycle = 0.1});
  std::fill_n(samples.begin() + 20'000, 6000, NAN);
  const Oracle oracle = oracle_for(plan, samples);
  EXPECT_TRUE(agrees(oracle));
  Validation stacked;
  oracle.validate_stacking(*backend, stacked);
  EXPECT_TRUE(stacked.passed() && stacked.evidence_sums > 0);
}

TEST_F(Opencl, FourierInHalfPrecisionTakesAnyBrightness) {
  const Plan plan = make_plan(fourier_settings({0.2, 0.5}, 128), kTypical);
  for (const double snr : {15.0, 3e4}) {
    const Oracle oracle(plan, series_for(plan, snr), {.noise = 1}, 2);
    EXPECT_TRUE(agrees(oracle, {"opencl.fourier.precision=half", "opencl.fourier.group=32"}))
        << snr;
  }
}

TEST_F(Opencl, FourierBatchesEqualSingleSearches) {
  expect_batches_equal_single_searches(usual_fourier(), kTypical);
  expect_batches_equal_single_searches(
      fourier_settings({0.2, 0.5}, 128,
                       {"opencl.fourier.precision=half", "opencl.fourier.group=32"}),
      kTypical);
}

}  // namespace
}  // namespace pleat::test
