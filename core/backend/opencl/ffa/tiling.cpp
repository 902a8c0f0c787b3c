#include "backend/opencl/ffa/tiling.hpp"

#include <algorithm>
#include <cmath>

#include "backend/opencl/runtime/device.hpp"
#include "backend/opencl/runtime/records.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kSectorFloats = 8;
// Of screen.cl.
constexpr Count kSummaryFields = 5;
constexpr Count kSweepBytes = 16;
constexpr Count kOddBytes = 64;  // its small arrays, and padding

/// The usual 260, 520 and 1040 bins then take one, two and four tiles.
constexpr Count kPreferredTileBins = 264;

void require_vendor_settings_fit(const FfaKernelSettings& settings, const DeviceInfo& device) {
  const Count registers =
      std::max(settings.fold_registers.value_or(0), settings.screen_registers.value_or(0));
  if (device.nvidia_generation == 0 &&
      (registers > 0 || settings.instructions != Instructions::portable)) {
    throw LimitError("opencl.ffa.instructions and the register limits are for NVIDIA GPUs, not {}",
                     device.name);
  }
  if (settings.instructions == Instructions::ptx_sm90 && device.nvidia_generation < 9) {
    throw LimitError(
        "opencl.ffa.instructions: ptx_sm90 needs compute capability 9; the limit of {} is {}",
        device.name, device.nvidia_generation);
  }
  const Count in_group = round_up(registers, 8) * settings.lanes * settings.teams;
  if (in_group > device.registers) {
    throw LimitError("opencl.ffa asks for {} registers in a group; the limit of {} is {}", in_group,
                     device.name, device.registers);
  }
}

Count run_for(Count bins, Count lanes) {
  return ceil_div(bins, lanes) | 1;
}

}  // namespace

Tiling::Tiling(const FfaKernelSettings& settings, Count local_bytes)
    : settings_(settings), tile_bins_(settings.tile_bins.value_or(kPreferredTileBins)) {
  while (!settings.tile_bins && tile_bins_ > 16 && this->local_bytes() > local_bytes) {
    tile_bins_ -= kSectorFloats;
  }
}

Count Tiling::local_bytes() const {
  const Count recipe =
      slots() * (4 * max_terms() + 2) + 2 * (settings_.tile_rows << settings_.local_levels);
  const Count run = run_for(tile_bins_ + halo(), settings_.lanes);
  return bytes_of<float>(pool(run)) + round_up(recipe, 16) +
         kSweepBytes * kMaxChords * settings_.tile_rows + kOddBytes;
}

void Tiling::require_fits(const DeviceInfo& device) const {
  if (settings_.kernel == FfaKernel::general) return;
  const Count group = settings_.lanes * settings_.teams;
  if (settings_.tile_rows % 2 != 0 || settings_.tile_rows * kMaxChords > group) {
    throw LimitError(
        "opencl.ffa.tile_rows is {}; it must be even, and the limit is a third of lanes x teams, "
        "{}",
        settings_.tile_rows, group / kMaxChords);
  }
  if (settings_.local_levels > settings_.pass_levels) {
    throw LimitError("opencl.ffa.local_levels is {}; the limit is opencl.ffa.pass_levels, {}",
                     settings_.local_levels, settings_.pass_levels);
  }
  const Count run = run_for(tile_bins_ + halo(), settings_.lanes);
  require_group_fits(device, group, local_bytes(), "the tile in opencl.ffa");
  require_vendor_settings_fit(settings_, device);
  if (slots() * pitch(run) >= 1 << 16) {
    throw LimitError("the tile in opencl.ffa holds {} bins; the limit is 65535",
                     slots() * pitch(run));
  }
}

Count Tiling::least_tiled_bins() const {
  return settings_.kernel == FfaKernel::general ? kBinLimits.max + 1
                                                : std::max<Count>(16, 2 * halo());
}

TileShape Tiling::shape(Count bins) const {
  for (Count tiles = ceil_div(bins, tile_bins_);; ++tiles) {
    const Count least = ceil_div(bins, tiles);
    TileShape shape{.screen_run = run_for(least + halo(), settings_.lanes),
                    .fold_bins = tiles == 1 ? bins : round_up(least, kSectorFloats)};
    shape.fold_run = ceil_div(shape.fold_bins + halo(), settings_.lanes);
    if (round_up(least, shape.screen_run) + halo() > shape.screen_run * settings_.lanes) {
      shape.screen_run += 2;
    }
    shape.screen_bins = round_up(least, shape.screen_run);
    if (std::max(shape.fold_bins, shape.screen_bins) <= tile_bins_ &&
        shape.screen_run <= run_for(tile_bins_ + halo(), settings_.lanes)) {
      return shape;
    }
  }
}

std::vector<int> Tiling::passes(Count rows, Count bins) const {
  const bool tiled = bins >= least_tiled_bins();
  const Count most = tiled ? settings_.pass_levels : settings_.general_levels();
  // The tiled kernel always sums local_levels, which only the first pass can fall short of.
  const Count least = tiled ? settings_.local_levels : 1;
  const Count levels = ceil_log2(rows);
  const Count count = ceil_div(levels, most);
  const Count preferred = tiled ? std::min(settings_.first_pass_levels, most) : most;
  const Count first =
      std::min(levels - least * (count - 1), std::max(preferred, ceil_div(levels, count)));
  std::vector<int> passes{static_cast<int>(first)};
  for (Count left = levels - first; left > 0; left -= passes.back()) {
    passes.push_back(static_cast<int>(ceil_div(left, count - std::ssize(passes))));
  }
  return passes;
}

Count Tiling::stored_pitch(Count bins) const {
  return bins < 16 ? bins : round_up(bins, kSectorFloats);
}

Count Tiling::node_slots() const {
  Count rows = settings_.tile_rows;
  for (Count level = 0; level < settings_.local_levels; ++level) rows = rows / 2 + 1;
  return rows;
}

Count Tiling::halo() const {
  // At worst a head profile serves three outputs, and each tail above it doubles their number.
  return std::max<Count>(1, 3 * ((Count{1} << (settings_.local_levels - 1)) - 1));
}

Count Tiling::max_terms() const {
  // The constructor comes here before require_fits has refused a negative difference.
  return Count{1} << std::max<Count>(0, settings_.pass_levels - settings_.local_levels);
}

Count Tiling::pitch(Count run) const {
  return std::min(settings_.lanes * run, tile_bins_ + halo());
}

Count Tiling::pool(Count run) const {
  // Lanes beyond a tile's edge read past the last slot, and drop what they read.
  const Count in_slots = (slots() - 1) * pitch(run) + settings_.lanes * run + halo();
  const Count in_summaries =
      settings_.tile_rows * (kSummaryFields * settings_.lanes + 4) + settings_.lanes;
  return round_up(std::max({in_slots, in_summaries, 4 * slots()}), 4);
}

}  // namespace pleat::opencl
