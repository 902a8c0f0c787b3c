#pragma once

#include "backend/opencl/opencl_backend.hpp"
#include "support/searches.hpp"

// Each new set of kernel macros takes seconds to build on PoCL, so tests share their bin counts,
// and change several settings at a time.
namespace pleat::test {

class Opencl : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (!list_devices().empty()) backend = make_opencl_backend(device());
  }
  static void TearDownTestSuite() { backend.reset(); }
  void SetUp() override {
    if (!backend) GTEST_SKIP() << "there is no OpenCL device";
  }

  static DeviceInfo device() { return choose_device(list_devices(), ""); }

  static testing::AssertionResult agrees(const Oracle& oracle, Overrides variant = {}) {
    const Validation check =
        oracle.validate(*backend, with({.machine = oracle.plan().machine}, variant).machine);
    if (check.passed() && check.values > 0 && check.peaks > 0) return testing::AssertionSuccess();
    const WorstTrial& worst = check.worst;
    return testing::AssertionFailure()
           << fmt::format(
                  "{} of {} values differ. The worst is {} for {}, at trial {}, {} bins, width {}. "
                  "{} faults among {} peaks: ",
                  check.values_outside, check.values, worst.found, worst.expected, worst.trial,
                  worst.bins, worst.width, check.fault_count, check.peaks)
           << testing::PrintToString(check.faults);
  }

  /// Searches several series in batches, with every slot in use, and then each by itself.
  static void expect_batches_equal_single_searches(const Settings& settings, const Shape& shape);

  static inline std::unique_ptr<Backend> backend;
};

/// Suits any of the plans here. A series' number sets its noise and shifts its pulsar.
inline std::vector<float> series_for(const Plan& plan, double snr = 25, Count number = 0) {
  const Bounds<double> period = plan.ranges.back().range.period;
  const double share = 0.63 - 0.04 * static_cast<double>(number);
  return pulsar_in_noise(
      plan.shape,
      {.period = period.min + share * (period.max - period.min), .snr = snr, .duty_cycle = 0.04},
      {.model = plan.settings.direct.noise, .seed = static_cast<std::uint64_t>(number + 1)});
}

inline Oracle oracle_with_pulsar(const Settings& settings, const Shape& shape) {
  const Plan plan = make_plan(settings, shape);
  return oracle_for(plan, series_for(plan));
}

/// One transform, of just these bins and rows.
inline Oracle one_transform(Count bins, Count rows) {
  const auto period = static_cast<double>(bins);
  // Two bins hold too little of a pulse for the default threshold.
  return oracle_with_pulsar(
      ffa_settings({period, period + 1}, {bins, bins},
                   {"detrend.width=0", "threshold.snr_min=2", "threshold.floor_sigma=0"}),
      {bins * rows + bins / 2 + 2, 1});
}

/// Several stages, wide enough to have a noise floor.
inline Settings typical(Overrides overrides = {}) {
  return ffa_settings({0.25, 0.33}, {246, 252}, overrides);
}
constexpr Shape kTypical{50'021, 1e-3};

inline void Opencl::expect_batches_equal_single_searches(const Settings& settings,
                                                         const Shape& shape) {
  constexpr Count kSeries = 7;
  constexpr Count kBatch = 3;
  Plan plan = make_plan(settings, shape);
  plan.machine.opencl.batch = kBatch;
  const auto searcher = backend->prepare(plan, {.series = kSeries});
  ASSERT_EQ(searcher->footprint().batch, kBatch);
  ASSERT_EQ(searcher->footprint().slots, 3);
  for (Count slot = 0; slot < 3; ++slot) {
    std::vector<SampleScale> scales;
    for (Count i = 0; i < std::min(kBatch, kSeries - slot * kBatch); ++i) {
      std::vector<float> samples = series_for(plan, 25, slot * kBatch + i);
      scales.push_back(examine_samples(samples, "test series"));
      std::copy(samples.begin(), samples.end(),
                searcher->samples(slot).begin() + i * shape.samples);
    }
    searcher->upload(slot, scales);
    searcher->launch(slot);
  }

  plan.machine.opencl = {.ffa = plan.machine.opencl.ffa, .fourier = plan.machine.opencl.fourier};
  Count number = 0;
  for (Count slot = 0; slot < 3; ++slot) {
    for (const SeriesResult& batched : searcher->collect(slot)) {
      const SeriesResult alone = search(*backend, plan, series_for(plan, 25, number));
      EXPECT_FALSE(alone.peaks.empty()) << "series " << number;
      EXPECT_TRUE(batched.peaks == alone.peaks && batched.hits == alone.hits)
          << "series " << number;
      ++number;
    }
  }
  EXPECT_EQ(number, kSeries);
}

}  // namespace pleat::test
