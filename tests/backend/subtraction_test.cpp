#include <random>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "backend/reference/brute_force.hpp"
#include "support/searches.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

/// No multiples of a tile, or of the rows that a work-group takes.
constexpr Count kStoreRows = 37;
constexpr Count kStoreSamples = 7001;

/// It may start after the data do, and end long before them.
Component random_component(std::mt19937& random, bool is_swept) {
  const auto below = [&](Count end) { return static_cast<Count>(random() % end); };
  Component own{.dm = is_swept ? static_cast<double>(below(400)) : 0,
                .coadd_bits = below(kMostCoaddBits + 1),
                .lead = below(4),
                .part_bits = below(2) == 0 ? 30 : below(8),
                .subbands = 1 + below(9)};
  const Count last = below((kStoreSamples >> own.coadd_bits) + 4);
  own.values.resize(last + 1);
  own.weights.resize(((last >> own.part_bits) + 1) * own.subbands);
  const auto draw = [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(random); };
  std::ranges::generate(own.values, draw);
  std::ranges::generate(own.weights, draw);
  return own;
}

/// Row after row.
std::vector<float> samples_in(Dedisperser& store, const SubbandSums& each_row) {
  std::vector<float> all(kStoreRows * kStoreSamples);
  store.read_subbands({&each_row, 1}, [&](Count, Interval part, std::span<const float> rows) {
    for (Count row = 0; row < kStoreRows; ++row) {
      std::ranges::copy(rows.subspan(row * part.size(), part.size()),
                        &all[row * kStoreSamples + part.begin]);
    }
  });
  return all;
}

void expect_models_as_in_the_reference(Backend& backend) {
  const auto source = make_simulated_spectra({.shape = {kStoreSamples, 1e-3},
                                              .channels = kStoreRows,
                                              .fch1 = 400,
                                              .foff = -2,
                                              .bits = 32});
  Cleaning cleaning{.block = kStoreSamples,
                    .means = std::vector(kStoreRows, 0.0F),
                    .gains = std::vector(kStoreRows, 1e-3F),
                    .flagged = std::vector<std::uint8_t>(kStoreRows),
                    .fills = std::vector(kStoreRows, 0.0F)};
  for (const Count dead : {0, 7, 8, 16, 36}) cleaning.gains[dead] = 0;
  const SubbandSums each_row = StoreLayout(source->header(), cleaning, 1).sums(0, kStoreRows, 0);
  const reference::Series whole = reference::sum_subbands({*source, cleaning}, each_row);

  std::mt19937 random(1);
  for (const Count width : {kStoreSamples, Count{2500}}) {
    const auto store = backend.make_dedisperser({*source, {}, kMebibyte}, cleaning, {1, width});
    const std::vector<float> before = samples_in(*store, each_row);
    for (int draw = 0; draw < 12; ++draw) {
      Components model(1 + draw % 3);
      for (Component& own : model) own = random_component(random, draw >= 4 && random() % 3 > 0);
      store->take_out({.interference = model});
      const std::vector<float> after = samples_in(*store, each_row);
      const reference::Series left =
          reference::sum_subbands({*source, cleaning, {.interference = model}}, each_row);
      double worst = 0;
      for (Count i = 0; i < std::ssize(after); ++i)
        worst = std::max(worst, std::abs(before[i] - after[i] - (whole[i] - left[i])));
      EXPECT_LT(worst * store_unit(kStoreRows), 0.51) << "draw " << draw << ", width " << width;
    }
    store->take_out({});
    EXPECT_TRUE(samples_in(*store, each_row) == before);
  }
}

TEST(CpuStore, TakesOutAnyModelToTheNearestCount) {
  expect_models_as_in_the_reference(*make_cpu_backend(2));
}

TEST(OpenclStore, TakesOutAnyModelToTheNearestCount) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  expect_models_as_in_the_reference(*make_opencl_backend(choose_device(list_devices(), "")));
}

}  // namespace
}  // namespace pleat::test
