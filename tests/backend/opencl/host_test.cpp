// The parts of the OpenCL back end that need no device.
#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "backend/opencl/ffa/chords.hpp"
#include "backend/opencl/ffa/tiling.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "base/errors.hpp"
#include "plan/ffa/merge_tree.hpp"
#include "support/searches.hpp"
#include "verify/bench.hpp"

namespace pleat::test {
namespace {

using opencl::Tiling;

DeviceInfo small_gpu() {
  return {.name = "Small GPU",
          .is_gpu = true,
          .compute_units = 4,
          .global_bytes = 2048 * kMebibyte,
          .max_buffer_bytes = 512 * kMebibyte,
          .local_bytes = 48 << 10,
          .max_group = 256};
}

struct TileNeeds {
  Count slots = 0;
  Count halo = 0;
};

/// The most profiles that any tile takes from one node, and the most that two of its outputs differ
/// in the rotation of one profile. Tiles may start at any row.
TileNeeds brute_force_needs(Count tile_rows, int levels) {
  TileNeeds needs;
  for (Count rows = Count{1} << levels; rows < 200; ++rows) {
    for (Count node = 0; node < Count{1} << levels; ++node) {
      const auto term = [&](Count row) {
        return descend({.rows = rows, .row = row}, node, levels);
      };
      std::map<Count, Count> first_shifts;
      for (Count row = 0; row < rows; ++row) {
        const Count first = first_shifts.emplace(term(row).row, term(row).shift).first->second;
        EXPECT_GE(term(row).shift, first);
        needs.halo = std::max(needs.halo, term(row).shift - first);
        const Count last = std::min(row + tile_rows, rows) - 1;
        needs.slots = std::max(needs.slots, term(last).row - term(row).row + 1);
      }
    }
  }
  return needs;
}

TEST(Tiling, SlotsAndHaloHoldEveryTile) {
  for (const int levels : {1, 2, 3, 4}) {
    for (const Count tile_rows : {2, 6, 16, 32, 62}) {
      SCOPED_TRACE(fmt::format("{} levels, {} rows", levels, tile_rows));
      const Tiling tiling({.local_levels = levels, .tile_rows = tile_rows});
      const TileNeeds needs = brute_force_needs(tile_rows, levels);
      EXPECT_GE(tiling.node_slots(), needs.slots);
      EXPECT_GE(tiling.halo(), needs.halo);
    }
  }
}

TEST(Tiling, PassesSumEveryLevelOnce) {
  for (Count most = 1; most <= 8; ++most) {
    for (Count local = 1; local <= std::min<Count>(most, 4); ++local) {
      for (const Count first : {1, 5, 8}) {
        const Tiling tiling(
            {.pass_levels = most, .first_pass_levels = first, .local_levels = local});
        for (int levels = 1; levels <= 26; ++levels) {
          SCOPED_TRACE(fmt::format("{} levels; passes of {}, {}, {}", levels, most, first, local));
          const std::vector<int> passes = tiling.passes(Count{1} << levels, 250);
          ASSERT_EQ(std::reduce(passes.begin(), passes.end()), levels);
          for (std::size_t i = 0; i < passes.size(); ++i) {
            ASSERT_LE(passes[i], most);
            ASSERT_GE(passes[i], i == 0 ? 1 : local);
          }
        }
      }
    }
  }
}

TEST(Tiling, EveryBinCountHasTilesThatFitTheirSlots) {
  for (const FfaKernelSettings& settings : {FfaKernelSettings{}, {.tile_bins = 136, .lanes = 16}}) {
    const Tiling tiling(settings);
    for (Count bins = tiling.least_tiled_bins(); bins <= kBinLimits.max; ++bins) {
      const opencl::TileShape shape = tiling.shape(bins);
      ASSERT_LE(shape.fold_bins + tiling.halo(), tiling.pitch(shape.fold_run)) << bins;
      ASSERT_LE(shape.screen_bins + tiling.halo(), tiling.pitch(shape.screen_run)) << bins;
      ASSERT_EQ(shape.screen_bins % shape.screen_run, 0) << bins;
    }
  }
}

TEST(Chords, LieUnderTheThresholdAtEveryWidth) {
  for (const Count bins : {18, 75, 250, 1000, 8192}) {
    for (const ScoreSettings score : {ScoreSettings{}, {.width_growth = 1.2, .max_duty = 0.5}}) {
      const std::vector<Count> widths = boxcar_widths(bins, score);
      const Transform transform{.bins = bins, .rows = 100};
      const BoxcarNoise noise = boxcar_noise({.factor = 1.004, .samples = 1000}, Scale::exact);
      Count covered = 0;
      for (const Interval span : opencl::chord_spans(widths, 9)) {
        ASSERT_EQ(span.begin, covered);
        covered = span.end;
        const Count narrowest = widths[span.begin];
        const Count widest = widths[span.end - 1];
        const opencl::Chord chord = opencl::chord_under(6.97, noise, transform, narrowest, widest);
        for (Count w = narrowest; w <= widest; ++w) {
          const double snr =
              (chord.limit + chord.slope * static_cast<double>(w)) / noise.sigma(transform, w);
          ASSERT_LT(snr, 7) << bins << " bins, width " << w;
          ASSERT_GT(snr, 4) << bins << " bins, width " << w;  // or noise would pass the screen
        }
      }
      EXPECT_EQ(covered, std::ssize(widths));
    }
  }
}

Footprint footprint_on(const DeviceInfo& device, const std::string& name, Overrides overrides) {
  const Workload workload = make_workload(name, with({.method = Method::ffa}, overrides), {});
  return make_opencl_backend(device)->footprint(make_plan(workload.settings, workload.shape),
                                                {.series = 100});
}

TEST(DeviceLimits, LeaveRoomForTheHitsOfABrightSource) {
  constexpr Count kHitBytes = 100;  // at least, with the survey's widths
  for (Count limit = 400; limit < 1000; limit += 37) {
    const std::string key = fmt::format("memory.limit_mb={}", limit);
    const Footprint taken = footprint_on(small_gpu(), "survey", {key.c_str()});
    EXPECT_GT(limit * kMebibyte - taken.device_bytes, taken.batch * 400'000 * kHitBytes) << limit;
  }
}

TEST(DeviceLimits, AreNamedWhenASettingPassesThem) {
  const auto refused = [](const char* name, Overrides overrides, std::string_view words) {
    return refuses<LimitError>([&] { footprint_on(small_gpu(), name, overrides); }, words);
  };
  EXPECT_TRUE(refused("coarse", {"opencl.ffa.teams=16"}, "the limit of Small GPU is 256"));
  EXPECT_TRUE(refused("coarse", {"opencl.ffa.tile_bins=1024"}, "the limit of Small GPU is 49152"));
  EXPECT_TRUE(refused("coarse", {"opencl.ffa.tile_rows=7"}, "opencl.ffa.tile_rows"));
  EXPECT_TRUE(refused("coarse", {"opencl.ffa.pass_levels=2"}, "opencl.ffa.local_levels"));
  EXPECT_TRUE(refused("coarse", {"opencl.queue=out_of_order"}, "in-order"));
  EXPECT_TRUE(refused("coarse", {"opencl.ffa.instructions=ptx"}, "NVIDIA"));
  EXPECT_TRUE(refused("direct", {"opencl.direct.lanes=64"}, "the limit of Small GPU is 256"));
  EXPECT_TRUE(refused("survey", {"memory.limit_mb=16"}, "memory"));
  EXPECT_TRUE(refused("survey", {"opencl.batch=100"}, "memory"));
}

TEST(DeviceLimits, TheDefaultsFitTheLeastLocalMemoryThatOpenclAllows) {
  DeviceInfo device = small_gpu();
  device.local_bytes = 32 << 10;
  for (const char* name : {"survey", "direct"}) EXPECT_NO_THROW(footprint_on(device, name, {}));
}

TEST(DeviceLimits, WorkIsCutToFitTheMemory) {
  for (const char* name : {"survey", "coarse", "short", "direct"}) {
    EXPECT_LE(footprint_on(small_gpu(), name, {}).device_bytes, small_gpu().global_bytes) << name;
    const Footprint footprint = footprint_on(small_gpu(), name, {"memory.limit_mb=400"});
    EXPECT_LE(footprint.device_bytes, 400 * kMebibyte) << name;
    EXPECT_LE(footprint.host_bytes, 400 * kMebibyte) << name;
  }
}

TEST(Devices, ADiscreteGpuIsPreferredAndANamedOneIsNeverSwapped) {
  std::vector<DeviceInfo> devices{
      {.index = 0, .name = "Processor", .compute_units = 128},
      {.index = 1, .name = "Iris", .is_gpu = true, .shares_host_memory = true, .compute_units = 96},
      {.index = 2, .name = "Radeon", .is_gpu = true, .compute_units = 40}};
  EXPECT_EQ(choose_device(devices, "").index, 2);
  EXPECT_EQ(choose_device(devices, "0").index, 0);
  devices[1].language = kLeastLanguage;
  EXPECT_EQ(choose_device(devices, "").index, 1);
  EXPECT_EQ(choose_device(devices, "IRIS").index, 1);
  EXPECT_TRUE(refuses<InputError>([&] { choose_device(devices, "3"); }, "2: Radeon"));
}

TEST(Devices, AdviceSaysHowToRegisterOrInstallADriver) {
  const DeviceInfo processor{.name = "Processor", .vendor = "PoCL"};
  EXPECT_NE(driver_advice({processor}, true).value_or("").find("nvidia.icd"), std::string::npos);
  EXPECT_NE(driver_advice({}, false).value_or("").find("pocl-opencl-icd"), std::string::npos);
  EXPECT_FALSE(driver_advice({processor}, false));
  EXPECT_FALSE(driver_advice({processor, {.vendor = "NVIDIA Corporation"}}, true));
}

}  // namespace
}  // namespace pleat::test
