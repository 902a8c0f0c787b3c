#include <algorithm>
#include <cmath>
#include <fstream>

#include "backend/opencl/ffa/tiling.hpp"
#include "backend/opencl/fixture.hpp"
#include "base/files/user_folders.hpp"
#include "formats/series/samples.hpp"
#include "support/scratch_folder.hpp"

namespace pleat::test {
namespace {

Settings typical_direct(Overrides overrides = {}) {
  return direct_settings({4, 131}, overrides);
}
constexpr Shape kDirect{3001, 1};

TEST_F(Opencl, FfaAgreesOnATypicalSearch) {
  EXPECT_TRUE(agrees(oracle_with_pulsar(typical(), kTypical)));
  EXPECT_TRUE(agrees(oracle_with_pulsar(typical({"score.scale=riptide"}), kTypical)));
}

TEST_F(Opencl, FfaTakesTheFewestBins) {
  for (const Count bins : {2, 3, 17, 18}) EXPECT_TRUE(agrees(one_transform(bins, 301))) << bins;
}

TEST_F(Opencl, FfaTakesProfilesOfSeveralTiles) {
  for (const Count bins : {500, 1001, 8192}) EXPECT_TRUE(agrees(one_transform(bins, 67))) << bins;
}

TEST_F(Opencl, FfaTakesAnyRowCountInOneTwoOrThreePasses) {
  const std::vector<std::pair<Count, std::size_t>> rows_and_passes{
      {2, 1}, {3, 1}, {5, 1}, {9, 1}, {33, 1}, {64, 1}, {65, 2}, {255, 2}, {1027, 2}, {4099, 3}};
  for (const auto& [rows, passes] : rows_and_passes) {
    EXPECT_EQ(opencl::Tiling(FfaKernelSettings{}).passes(rows, 249).size(), passes);
    EXPECT_TRUE(agrees(one_transform(249, rows))) << rows << " rows";
  }
}

TEST_F(Opencl, FfaTakesRangesThatAreDetrendedDifferently) {
  Settings settings = typical();
  settings.ranges = {{Bounds<double>{0.01, 0.0102}, Bounds<Count>{10, 12}, 0.05},
                     {Bounds<double>{0.25, 0.26}, Bounds<Count>{246, 252}, 0},
                     {Bounds<double>{2.5, 3}, Bounds<Count>{246, 252}, 7}};
  EXPECT_TRUE(agrees(oracle_with_pulsar(settings, kTypical)));
}

TEST_F(Opencl, FfaLeavesOutMissingSamples) {
  const Plan plan = make_plan(typical(), kTypical);
  std::vector<float> samples = series_for(plan);
  // The gap is longer than the detrending window.
  std::fill_n(samples.begin() + 20'000, 6000, NAN);
  std::fill_n(samples.begin(), 100, NAN);
  for (std::size_t i = 0; i < samples.size(); i += 97) samples[i] = NAN;
  samples.back() = INFINITY;
  EXPECT_TRUE(agrees(oracle_for(plan, samples)));
}

TEST_F(Opencl, FfaLosesNoPrecisionToAnOffsetOrAUnit) {
  const Plan plan = make_plan(typical(), kTypical);
  for (const auto& [unit, offset] : {std::pair(1.0F, 1e6F), {1e-25F, 0.0F}, {1e25F, -1e27F}}) {
    std::vector<float> samples = series_for(plan);
    for (float& sample : samples) sample = sample * unit + offset;
    EXPECT_TRUE(agrees(oracle_for(plan, samples))) << unit << " x + " << offset;
  }
}

TEST_F(Opencl, FfaAgreesOnRedNoise) {
  for (const char* width : {"detrend.width=auto", "detrend.width=0"}) {
    const Plan plan = make_plan(typical({width}), kTypical);
    const PulsarSpec pulsar{.period = 0.29, .snr = 300};
    EXPECT_TRUE(agrees(oracle_for(plan, pulsar_in_noise(kTypical, pulsar, {.red_knee = 10}))))
        << width;
  }
}

TEST_F(Opencl, FfaAgreesOnAVeryBrightPulsar) {
  const Plan plan = make_plan(typical(), kTypical);
  EXPECT_TRUE(agrees(oracle_for(plan, series_for(plan, 1e5))));
}

// The profile's running sum is then thousands of times the single bins that it must resolve.
TEST_F(Opencl, FfaResolvesOneBinUnderABrightBroadPulse) {
  const Shape shape{1 << 20, 1e-3};
  const Plan plan =
      make_plan(ffa_settings({8.19, 8.193}, {8190, 8192}, {"detrend.width=0"}), shape);
  const PulsarSpec pulsar{.period = 8.1915, .snr = 1e4, .duty_cycle = 0.3};
  EXPECT_TRUE(agrees(oracle_for(plan, pulsar_in_noise(shape, pulsar))));
}

TEST_F(Opencl, ASeriesThatDetrendingEmptiesIsFlat) {
  const Plan plan = make_plan(typical({"detrend.width=0.1"}), kTypical);
  std::vector<float> step(kTypical.samples, 1);
  std::fill_n(step.begin(), 20'000, 5);
  EXPECT_TRUE(reference_search(plan, step).flat);
  EXPECT_TRUE(search(*backend, plan, step).flat);
}

TEST_F(Opencl, FfaAgreesUnderEveryHostStrategy) {
  const Oracle oracle = oracle_with_pulsar(typical(), kTypical);
  EXPECT_TRUE(agrees(oracle, {"opencl.buffers=copied", "opencl.max_in_flight=1"}));
  EXPECT_TRUE(agrees(oracle, {"opencl.buffers=pinned", "opencl.chunk_mb=1"}));
  EXPECT_TRUE(agrees(oracle, {"opencl.buffers=mapped", "opencl.hit_capacity=1"}));
  if (device().has_out_of_order_queue) {
    EXPECT_TRUE(agrees(oracle, {"opencl.queue=out_of_order", "opencl.chunk_mb=1"}));
  }
}

TEST_F(Opencl, FfaAgreesThroughTheGeneralKernel) {
  const Oracle oracle = one_transform(249, 131);
  EXPECT_TRUE(agrees(oracle, {"opencl.ffa.kernel=general", "opencl.ffa.pass_levels=1"}));
  EXPECT_TRUE(agrees(oracle, {"opencl.ffa.kernel=general", "opencl.ffa.pass_levels=3"}));
}

TEST_F(Opencl, FfaAgreesWithOtherTiles) {
  const Oracle oracle = one_transform(249, 523);
  EXPECT_TRUE(
      agrees(oracle, {"opencl.ffa.pass_levels=4", "opencl.ffa.first_pass_levels=2",
                      "opencl.ffa.local_levels=2", "opencl.ffa.tile_rows=10",
                      "opencl.ffa.tile_bins=72", "opencl.ffa.lanes=16", "opencl.ffa.teams=3"}));
  EXPECT_TRUE(agrees(
      oracle, {"opencl.ffa.pass_levels=7", "opencl.ffa.local_levels=4", "opencl.ffa.tile_rows=16",
               "opencl.ffa.tile_bins=136", "opencl.ffa.lanes=64", "opencl.ffa.teams=2"}));
}

TEST_F(Opencl, FfaAgreesWithNvidiaInstructions) {
  if (device().nvidia_generation == 0) GTEST_SKIP() << "the device is not an NVIDIA GPU";
  const Oracle oracle = one_transform(500, 523);
  EXPECT_TRUE(agrees(oracle, {"opencl.ffa.instructions=ptx", "opencl.ffa.fold_registers=64",
                              "opencl.ffa.screen_registers=80"}));
  if (device().nvidia_generation >= 9) {
    EXPECT_TRUE(agrees(oracle, {"opencl.ffa.instructions=ptx_sm90"}));
  }
}

TEST_F(Opencl, FfaKeepsToAMemoryBudget) {
  const Oracle oracle = oracle_with_pulsar(
      typical({"memory.limit_mb=6", "opencl.hit_capacity=4096", "opencl.chunk_mb=64"}), kTypical);
  Plan unlimited = oracle.plan();
  unlimited.machine.memory_mb.reset();
  EXPECT_GT(backend->footprint(unlimited, {}).device_bytes, 6 * kMebibyte);
  EXPECT_LE(backend->footprint(oracle.plan(), {}).device_bytes, 6 * kMebibyte);
  EXPECT_TRUE(agrees(oracle));
}

TEST_F(Opencl, FfaBatchesEqualSingleSearches) {
  expect_batches_equal_single_searches(typical({"opencl.hit_capacity=1"}), {20'011, 1e-3});
}

TEST_F(Opencl, RepeatedSearchesAreIdentical) {
  for (const Plan& plan :
       {make_plan(typical({"threshold.snr_min=3.5", "threshold.floor_sigma=0"}), kTypical),
        make_plan(typical_direct({"threshold.snr_min=3.5"}), kDirect)}) {
    const SeriesResult first = search(*backend, plan, series_for(plan));
    const SeriesResult second = search(*backend, plan, series_for(plan));
    EXPECT_GT(first.peaks.size(), 10U);
    EXPECT_TRUE(first.peaks == second.peaks && first.hits == second.hits);
  }
}

TEST_F(Opencl, DirectAgreesUnderBothNoiseModels) {
  for (const Overrides overrides :
       {Overrides{"threshold.snr_min=3.5"},
        {"direct.noise=power", "direct.false_alarm=0.01"},
        {"direct.noise=power", "direct.noise_mean=1.05", "direct.downsample=2"},
        {"direct.downsample=3", "threshold.snr_min=3.5"}}) {
    EXPECT_TRUE(agrees(oracle_with_pulsar(typical_direct(overrides), kDirect)))
        << *overrides.begin();
  }
}

TEST_F(Opencl, DirectTakesPeriodsOfAFewSamples) {
  EXPECT_TRUE(
      agrees(oracle_with_pulsar(direct_settings({2, 6}, {"threshold.snr_min=2"}), kDirect)));
}

TEST_F(Opencl, DirectTakesSeveralRanges) {
  Settings settings = typical_direct({"threshold.snr_min=3.5"});
  settings.ranges = {{.period = Bounds<double>{7, 7.9}}, {.period = Bounds<double>{477, 479.9}}};
  EXPECT_TRUE(agrees(oracle_with_pulsar(settings, kDirect)));
}

TEST_F(Opencl, DirectTakesProfilesTooLongForLocalMemory) {
  const Settings settings = direct_settings({5000, 40'001}, {"direct.step=3000"});
  EXPECT_TRUE(agrees(oracle_with_pulsar(with(settings, {"threshold.snr_min=4"}), {130'003, 1}),
                     {"opencl.chunk_mb=4"}));
}

TEST_F(Opencl, DirectAgreesUnderEveryVariant) {
  const Oracle oracle = oracle_with_pulsar(typical_direct({"threshold.snr_min=3.5"}), kDirect);
  EXPECT_TRUE(agrees(oracle, {"opencl.direct.levels_per_launch=1"}));
  EXPECT_TRUE(agrees(oracle, {"opencl.direct.levels_per_launch=3", "opencl.hit_capacity=1",
                              "opencl.direct.trials_per_launch=301"}));
  EXPECT_TRUE(agrees(
      oracle, {"opencl.direct.vector_width=2", "opencl.direct.lanes=1", "opencl.direct.teams=5"}));
  EXPECT_TRUE(agrees(oracle, {"opencl.direct.vector_width=4", "opencl.direct.lanes=128",
                              "opencl.direct.teams=1"}));
  EXPECT_TRUE(agrees(
      oracle, {"opencl.direct.vector_width=8", "opencl.direct.lanes=8", "opencl.direct.teams=3"}));
}

TEST_F(Opencl, DirectBatchesEqualSingleSearches) {
  expect_batches_equal_single_searches(typical_direct({"opencl.hit_capacity=1"}), kDirect);
}

TEST_F(Opencl, DirectFalseAlarmsComeAtTheStatedRate) {
  constexpr Count kSeries = 2000;
  const auto hits_over_expected = [&](const char* noise_mean) {
    // Hits come in clumps, so it takes many series and trials far apart to count them well.
    const Plan plan = make_plan(typical_direct({"direct.noise=power", "direct.false_alarm=0.01",
                                                "direct.step=40", noise_mean}),
                                kDirect);
    const auto searcher = backend->prepare(plan, {});
    double hits = 0;
    for (std::uint64_t seed = 1; seed <= kSeries; ++seed) {
      std::vector<float> power = make_noise(kDirect, {.model = NoiseModel::power, .seed = seed});
      for (float& sample : power) sample *= 3;
      const SampleScale scale = examine_samples(power, "test series");
      hits += static_cast<double>(search_series(*searcher, power, scale).hits.size());
    }
    return hits / (0.01 * static_cast<double>(kSeries * plan.ranges[0].direct.profiles));
  };
  const double given = hits_over_expected("direct.noise_mean=3");
  const double estimated = hits_over_expected("direct.noise_mean=auto");
  RecordProperty("given_mean", std::to_string(given));
  RecordProperty("estimated_mean", std::to_string(estimated));
  EXPECT_NEAR(given, 1, 0.15);
  EXPECT_LE(estimated, 1);
  EXPECT_GT(estimated, 0.1);
}

TEST_F(Opencl, DamagedProgramCachesAreRebuilt) {
  const std::filesystem::path usual_cache = cache_folder().parent_path();
  const ScratchFolder folder;
  setenv("XDG_CACHE_HOME", folder.path().c_str(), 1);
  const Plan plan = make_plan(typical_direct(), kDirect);
  const auto fresh_search = [&] {
    return search(*make_opencl_backend(device()), plan, series_for(plan)).peaks;
  };
  const std::vector<Peak> peaks = fresh_search();
  EXPECT_FALSE(peaks.empty());

  // The first entry is cut short, and the others are overwritten in the middle.
  Count damaged = 0;
  for (const auto& entry : std::filesystem::directory_iterator(cache_folder() / "programs")) {
    const auto middle = entry.file_size() / 2;
    if (damaged++ == 0) {
      std::filesystem::resize_file(entry, middle);
    } else {
      std::fstream(entry.path()).seekp(static_cast<std::streamoff>(middle)) << "damage";
    }
  }
  EXPECT_GE(damaged, 2);
  EXPECT_TRUE(fresh_search() == peaks);
  setenv("XDG_CACHE_HOME", usual_cache.c_str(), 1);
}

}  // namespace
}  // namespace pleat::test
