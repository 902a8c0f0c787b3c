#include "backend/opencl/ffa/needs.hpp"

#include "backend/opencl/ffa/precision.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kScoreFixedLocalBytes = 5120;
constexpr Count kBrightHits = 1 << 19;

Count series_per_plane(const Plan& plan, const Usage& usage, const DeviceInfo& device) {
  return std::min(usage.series, series_per_word(first_precision(plan, device)));
}

/// Every trial may survive the screen, and each has its S/N values in a periodogram.
Count bytes_per_trial(const Plan& plan, const Usage& usage, const DeviceInfo& device) {
  return bytes_of<TrialRecord>(series_per_plane(plan, usage, device)) +
         (usage.periodograms ? bytes_of<float>(width_pitch(plan)) : 0);
}

/// The loads of the largest transform and of all together.
std::pair<Load, Load> loads_of(const Plan& plan, const Tiling& tiling) {
  Load least;
  Load all;
  for (const RangePlan& range : plan.ranges) {
    for (const Stage& stage : range.ffa.stages) all.words += round_up(stage.samples, kAlignment);
    for (const Transform& transform : range.ffa.transforms) {
      const Count stored = stored_words(tiling, transform);
      const Count stage = round_up(range.ffa.stages[transform.stage].samples, kAlignment);
      least = {std::max(least.words, stage + stored), std::max(least.trials, transform.trials)};
      all = {all.words + stored, all.trials + transform.trials};
    }
  }
  return {least, all};
}

/// At least as many as the layout will have.
Count most_tiles(const Transform& transform, const Tiling& tiling, Count tile_rows) {
  const bool tiled = transform.bins >= tiling.least_tiled_bins();
  const Count rows = tiled ? tile_rows : ceil_div(kGeneralTileBins, transform.bins);
  int depth = ceil_log2(transform.rows);
  Count tiles = 0;
  for (const int levels : tiling.passes(transform.rows, transform.bins)) {
    depth -= levels;
    const Count nodes = tiled ? Count{1} << depth : 1;
    tiles += nodes * ceil_div(ceil_div(transform.rows, nodes), rows);
  }
  return tiles + 1;
}

}  // namespace

Count width_pitch(const Plan& plan) {
  Count widths = 0;
  for (const RangePlan& range : plan.ranges)
    widths = std::max(widths, std::ssize(range.ffa.widths));
  return widths;
}

Count stored_words(const Tiling& tiling, const Transform& transform) {
  const Count copies =
      std::min<Count>(2, std::ssize(tiling.passes(transform.rows, transform.bins)) - 1);
  return copies * round_up(transform.rows * tiling.stored_pitch(transform.bins), kAlignment);
}

Count buckets_of(const RangePlan& range, const Plan& plan) {
  const double span = 1 / range.ffa.period(0) - 1 / range.ffa.period(range.ffa.count - 1);
  return static_cast<Count>(span / plan.peak_radius()) + 4;
}

Count hit_bytes(Count widths) {
  return bytes_of<HitRecord>(1) + bytes_of<float>(widths) + bytes_of<ushort>(widths);
}

Needs ffa_needs(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count slots) {
  const OpenclSettings& settings = plan.machine.opencl;
  const Tiling tiling(settings.ffa, device.local_bytes);
  tiling.require_fits(device);

  const Count widths = width_pitch(plan);
  Needs needs{.per_series = settings.hit_capacity * hit_bytes(widths) +
                            (usage.envelopes ? bytes_of<float>(slots * plan.trials()) : 0),
              .series_per_workspace = series_per_plane(plan, usage, device)};
  for (const RangePlan& range : plan.ranges) {
    for (const Transform& transform : range.ffa.transforms) {
      require_group_fits(device, 1, bytes_of<float>(transform.bins) + kScoreFixedLocalBytes,
                         "the number of bins");
      needs.shared += bytes_of<TileRecord>(most_tiles(transform, tiling, settings.ffa.tile_rows)) +
                      bytes_of<TransformRecord>(1) + bytes_of<StageRecord>(1) + 8;
    }
    const Count buckets = buckets_of(range, plan);
    if (buckets * std::ssize(plan.ranges) >= Count{1} << 32) {
      throw LimitError("a range is {} peak radii wide; the limit is 2^32 for all ranges", buckets);
    }
    const Count samples = std::ssize(range.floor.trials);
    needs.shared += bytes_of<FloorTrialRecord>(samples) + bytes_of<RangeRecord>(1);
    needs.per_series += buckets * (bytes_of<BucketRecord>(1) + bytes_of<PeakRecord>(slots)) +
                        bytes_of<float>((samples + 4) * widths + std::ssize(range.ffa.transforms));
  }
  needs.more_hits =
      std::max<Count>(0, std::min(plan.trials(), kBrightHits) - settings.hit_capacity) *
      hit_bytes(widths);
  const auto [least, all] = loads_of(plan, tiling);
  needs.least_work =
      bytes_of<float>(least.words) + least.trials * bytes_per_trial(plan, usage, device);
  needs.useful_work =
      bytes_of<float>(all.words) + all.trials * bytes_per_trial(plan, usage, device);
  return needs;
}

Load chunk_limit(const Plan& plan, const Usage& usage, const DeviceInfo& device,
                 const Tiling& tiling, Count work_bytes) {
  // What is left over from the largest transform is shared as the whole plan would share it.
  const auto [least, all] = loads_of(plan, tiling);
  const auto bytes = [&](Load load) {
    return bytes_of<float>(load.words) + load.trials * bytes_per_trial(plan, usage, device);
  };
  const double share = static_cast<double>(work_bytes - bytes(least)) /
                       static_cast<double>(std::max<Count>(1, bytes(all) - bytes(least)));
  const auto between = [&](Count low, Count high) {
    return low + static_cast<Count>(share * static_cast<double>(high - low));
  };
  return {between(least.words, all.words),
          std::min(between(least.trials, all.trials), Count{1} << 31)};
}

}  // namespace pleat::opencl
