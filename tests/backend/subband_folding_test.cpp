#include <random>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "backend/reference/brute_force.hpp"
#include "backend/subband_folding.hpp"
#include "support/searches.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

constexpr Count kFoldedRows = 23;
constexpr Count kFoldedSamples = 60013;
constexpr double kFoldedTsamp = 0x1p-10;

/// With `offset` standard deviations on every sample, of alternate signs by channel.
struct FoldedStore {
  FoldedStore(Backend& backend, Count width, Count buffer_bytes, float offset) {
    const std::vector<float> sigmas = measure_channel_noise(*source);
    for (Count c = 0; c < kFoldedRows; ++c) {
      cleaning.gains.push_back(1 / sigmas[c]);
      cleaning.means.push_back((c < kFoldedRows / 2 ? offset : -offset) * sigmas[c]);
    }
    store = backend.make_dedisperser({*source, {}, buffer_bytes}, cleaning, {1, width});
  }

  [[nodiscard]] SubbandSums sums(double dm, Count subbands, Count bits) const {
    return StoreLayout(source->header(), cleaning, 1).sums(dm, subbands, bits);
  }

  Cube fold(const SubbandSums& sums, const FoldPlan& plan) const {
    std::vector<Subband> subbands(sums.subbands);
    for (Count f = 0; f < sums.subbands; ++f) subbands[f].frequency = 300.0 + 20 * f;
    Cube cube(plan, subbands);
    cube.trace.values.resize(plan.keeps_trace ? sums.coadds : 0);
    Count wholes = 0;
    store->fold(std::array{SubbandFold{sums, cube, [&] { ++wholes; }}});
    EXPECT_EQ(wholes, 1);
    return cube;
  }

  std::shared_ptr<const SpectrumSource> source =
      make_simulated_spectra({.shape = {kFoldedSamples, kFoldedTsamp},
                              .channels = kFoldedRows,
                              .fch1 = 400,
                              .foff = -2,
                              .bits = 32});
  Cleaning cleaning{.block = kFoldedSamples,
                    .flagged = std::vector<std::uint8_t>(kFoldedRows),
                    .fills = std::vector(kFoldedRows, 0.0F)};
  std::unique_ptr<Dedisperser> store;
};

FoldPlan plan_for(const SubbandSums& sums, double coadds_in_turn, Count bins) {
  const Count decimation = Count{1} << sums.coadd_bits;
  return {.guess = {.period = coadds_in_turn * decimation * kFoldedTsamp},
          .shape = {kFoldedSamples, kFoldedTsamp},
          .frame = {kFoldedSamples * kFoldedTsamp},
          .bins = bins,
          .decimation = decimation,
          .starts = {0, sums.coadds}};
}

// With a coadd for each bin, coadd i is in bin i modulo the bins.
void expect_a_plain_fold(Backend& backend) {
  // The sums then pass 32 bits, with both signs.
  const FoldedStore data(backend, kFoldedSamples, 4 * kMebibyte, 25);
  const SubbandSums sums = data.sums(40, 2, 1);
  const reference::Series rows = reference::sum_subbands({*data.source, data.cleaning}, sums);
  for (const Count bins : {4, 256, 512}) {
    Cube cube = data.fold(sums, plan_for(sums, static_cast<double>(bins), bins));
    for (Count f = 0; f < 2; ++f) {
      std::vector<double> expected(bins);
      for (Count i = 0; i < sums.coadds; ++i) expected[i % bins] += rows[f * sums.coadds + i];
      ASSERT_GT(std::abs(expected[0]), 1 << (32 - kFoldFractionBits));
      for (Count bin = 0; bin < bins; ++bin)
        ASSERT_NEAR(cube.row(0, 1 - f)[bin], expected[bin], 0.6) << bins << " bins";
    }
  }
}

TEST(CpuStore, FoldsAsAPlainLoopDoes) {
  expect_a_plain_fold(*make_cpu_backend(2));
}

TEST(OpenclStore, FoldsAsAPlainLoopDoes) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  expect_a_plain_fold(*make_opencl_backend(choose_device(list_devices(), "")));
}

// In the least memory the host folds what the device sums.
TEST(OpenclStore, GivesTheSameFoldInAnyMemory) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  const auto backend = make_opencl_backend(choose_device(list_devices(), ""));
  const FoldedStore whole(*backend, kFoldedSamples, 4 * kMebibyte, 0);
  const FoldedStore windowed(*backend, 9001, kMebibyte / 4, 0);
  const FoldedStore least(*backend, kFoldedSamples, 1000, 0);
  std::mt19937 random(1);
  const auto below = [&](Count end) { return static_cast<Count>(random() % end); };
  for (int draw = 0; draw < 12; ++draw) {
    const SubbandSums sums = whole.sums(static_cast<double>(below(99)), 1 + below(6), below(3));
    FoldPlan plan = plan_for(sums, 2.1 + 0.37 * static_cast<double>(below(999)), 16 << below(7));
    for (Count cuts = below(4); cuts > 0; --cuts) plan.starts.push_back(below(sums.coadds));
    std::ranges::sort(plan.starts);
    plan.keeps_trace = draw % 3 > 0;
    plan.spectral_index = -2;
    if (draw % 2 == 0) plan.guess.motion.orbit = {.period = 17, .size = 0.1};
    const Cube expected = least.fold(sums, plan);
    for (const FoldedStore* data : {&whole, &windowed}) {
      const Cube found = data->fold(sums, plan);
      EXPECT_TRUE(found.sums == expected.sums) << "draw " << draw;
      EXPECT_TRUE(found.trace.values == expected.trace.values) << "draw " << draw;
    }
  }
}

}  // namespace
}  // namespace pleat::test
