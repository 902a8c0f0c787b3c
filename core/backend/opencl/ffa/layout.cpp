#include "backend/opencl/ffa/layout.hpp"

#include <cmath>
#include <map>

#include "backend/opencl/ffa/chords.hpp"
#include "backend/opencl/ffa/precision.hpp"
#include "base/parallel.hpp"
#include "plan/ffa/merge_tree.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kScreenPass = 64;  // sorts after every pass that stores its rows

class LayoutBuilder {
 public:
  LayoutBuilder(const Plan& plan, const Tiling& tiling, Load limit)
      : plan_(plan), kernel_(plan.machine.opencl.ffa), tiling_(tiling), limit_(limit) {}

  FfaLayout build() && {
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) add_range(range);
    close_chunk();
    return std::move(layout_);
  }

 private:
  /// Rows that a pass reads or writes.
  struct Rows {
    Count offset;
    Count pitch;
  };
  /// In launch order: pass (the screen comes last), kind, run, chords.
  using LaunchKey = std::tuple<Count, FoldLaunch::Kind, Count, Count>;

  void add_range(Count index) {
    const RangePlan& range = plan_.ranges[index];
    const auto noise = boxcar_noise(range.ffa, plan_.settings.score.scale, default_threads());
    layout_.first_transforms.push_back(std::ssize(layout_.transforms));
    add_range_record(range);

    std::multimap<Count, Count> floor_samples;  // by trial
    for (const Count trial : range.floor.trials) {
      floor_samples.emplace(trial, layout_.ranges.back().first_sample + floor_samples.size());
    }
    Count placed_stage = -1;
    for (const Transform& transform : range.ffa.transforms) {
      const Stage& stage = range.ffa.stages[transform.stage];
      const Count stage_words = round_up(stage.samples, kAlignment);
      const Count words =
          stored_words(tiling_, transform) + (transform.stage == placed_stage ? 0 : stage_words);
      if (layout_.chunks.empty() || layout_.chunks.back().detrend != range.detrend ||
          load_.words + words > limit_.words || load_.trials + transform.trials > limit_.trials) {
        open_chunk(range.detrend);
        placed_stage = -1;
      }
      if (transform.stage != placed_stage) {
        StageRecord& record = layout_.stages.emplace_back(stage_record(stage, load_.words));
        record.half_gain = static_cast<float>(half_gain(stage, range.range.bins.min));
        record.half_limit =
            static_cast<float>(kHalfLimitSigmas * std::sqrt(stage.factor) * record.half_gain);
        layout_.chunks.back().stage_samples += stage.samples;
        load_.words += stage_words;
        placed_stage = transform.stage;
      }
      for (auto sample = floor_samples.lower_bound(transform.first_trial);
           sample != floor_samples.lower_bound(transform.first_trial + transform.trials);
           ++sample) {
        const Count shift = transform.first_shift + sample->first - transform.first_trial;
        layout_.floor_trials.push_back(
            {{u32(std::ssize(layout_.transforms)), u32(shift)}, u32(sample->second)});
      }
      add_transform(index, transform, noise[transform.stage]);
    }
  }

  void add_range_record(const RangePlan& range) {
    RangeRecord record{.first_bucket = u32(layout_.buckets_size + 1),
                       .width_count = u32(std::ssize(range.ffa.widths)),
                       .fewest_bins = u32(range.range.bins.min),
                       .first_sample = u32(std::ssize(layout_.floor_trials)),
                       .segments = u32(range.floor.segments()),
                       .lowest_position = static_cast<float>(lowest_position(range)),
                       .log_span = static_cast<float>(range.floor.log_span),
                       .sigmas = static_cast<float>(range.floor.sigmas)};
    std::copy(range.ffa.widths.begin(), range.ffa.widths.end(), record.widths);
    for (Count segment = 0; segment < range.floor.segments(); ++segment) {
      std::copy_n(range.floor.weights[segment].begin(), 3, record.weights[segment]);
    }
    layout_.ranges.push_back(record);
    layout_.buckets_size += buckets_of(range, plan_);
  }

  /// A hair below the last trial, so that rounding cannot make a position negative.
  [[nodiscard]] double lowest_position(const RangePlan& range) const {
    const double last = 1 / range.ffa.period(range.ffa.count - 1) / plan_.peak_radius();
    return last * (1 - 1e-13) - 1e-7;
  }

  void add_transform(Count range_index, const Transform& transform, const BoxcarNoise& noise) {
    const RangePlan& range = plan_.ranges[range_index];
    const std::vector<int> passes = tiling_.passes(transform.rows, transform.bins);
    const bool tiled = transform.bins >= tiling_.least_tiled_bins();
    const TileShape shape = tiled ? tiling_.shape(transform.bins) : TileShape{};
    const std::vector<Interval> spans = chord_spans(range.ffa.widths, shape.screen_run);
    const Count chords = tiled ? std::max<Count>(2, std::ssize(spans)) : 0;

    const Count stored = stored_words(tiling_, transform);
    Rows source{static_cast<Count>(layout_.stages.back().target), transform.bins};
    int depth = ceil_log2(transform.rows);
    for (Count pass = 0; pass + 1 < std::ssize(passes); ++pass) {
      const Rows target{load_.words + pass % 2 * stored / 2, tiling_.stored_pitch(transform.bins)};
      depth -= passes[pass];
      TileRecord tile = blank_tile(transform, source, passes[pass], shape.fold_bins);
      tile.target = target.offset;
      tile.target_pitch = target.pitch;
      if (tiled) {
        add_node_tiles({pass, FoldLaunch::Kind::fold, shape.fold_run, 0}, tile, depth);
      } else {
        tile.depth = depth;
        add_tiles({pass, FoldLaunch::Kind::general, 0, 0}, tile, {0, transform.rows},
                  ceil_div(kGeneralTileBins, transform.bins));
      }
      source = target;
    }
    if (tiled) {
      // Pairs that share a tail start at even rows, or at odd ones where the rows are odd.
      const Count odd = transform.rows % 2;
      const Interval rows{(transform.first_shift + odd) / 2 * 2 - odd,
                          round_up(transform.first_shift + transform.trials + odd, 2) - odd};
      add_tiles({kScreenPass, FoldLaunch::Kind::screen, shape.screen_run, chords},
                blank_tile(transform, source, passes.back(), shape.screen_bins), rows,
                kernel_.tile_rows);
    }

    Chunk& chunk = layout_.chunks.back();
    TransformRecord record{.source = u64(source.offset),
                           .first_value = u64(chunk.periodogram_values),
                           .first_trial = layout_.transforms.empty()
                                              ? 0
                                              : layout_.transforms.back().first_trial +
                                                    layout_.transforms.back().trials,
                           .source_pitch = u32(source.pitch),
                           .levels = u32(passes.back()),
                           .bins = u32(transform.bins),
                           .rows = u32(transform.rows),
                           .first_shift = u32(transform.first_shift),
                           .trials = u32(transform.trials),
                           .range = u32(range_index),
                           .per_bin = static_cast<float>(noise.per_bin),
                           .edges = static_cast<float>(noise.edges)};
    set_positions(record, range, transform);
    const StageRecord& stage = layout_.stages.back();
    record.half_gain = stage.half_gain;
    record.half_limit = stage.half_limit;
    for (const Precision precision : {Precision::single, Precision::half}) {
      if (!tiled) continue;
      const bool half = precision == Precision::half;
      const double snr_min = plan_.settings.threshold.least_snr();
      const double margin = screen_margin(precision, snr_min, Count{1} << passes.back(),
                                          shape.screen_run, range.ffa.widths.back());
      record.chords[half ? 1 : 0] =
          screen_chords(snr_min - margin, noise, transform, range.ffa.widths, shape.screen_run,
                        half ? stage.half_gain : 1);
    }
    layout_.transforms.push_back(record);
    layout_.folded_samples.push_back(
        {{u32(std::ssize(layout_.stages) - 1), u32(transform.rows * transform.bins)}});

    load_ = {load_.words + stored, load_.trials + transform.trials};
    chunk.has_general |= !tiled;
    chunk.most_bins = std::max(chunk.most_bins, transform.bins);
    chunk.folded_bins += transform.trials * transform.bins;
    chunk.periodogram_values += transform.trials * std::ssize(range.ffa.widths);
  }

  /// Frequency falls in equal steps from one profile to the next.
  void set_positions(TransformRecord& record, const RangePlan& range,
                     const Transform& transform) const {
    const double first = 1 / range.ffa.period(transform, 0) / plan_.peak_radius();
    const double step = std::ldexp(
        first / static_cast<double>(transform.bins) / static_cast<double>(transform.rows - 1), 32);
    record.position = static_cast<std::uint64_t>(std::ldexp(first - lowest_position(range), 32));
    record.step = static_cast<std::uint64_t>(step);
    record.step_fraction = static_cast<std::uint32_t>(std::ldexp(step - std::floor(step), 32));
  }

  [[nodiscard]] TileRecord blank_tile(const Transform& transform, Rows source, int levels,
                                      Count tile_bins) const {
    return {.source = u64(source.offset),
            .source_pitch = u32(source.pitch),
            .bins = u32(transform.bins),
            .node_rows = u32(transform.rows),
            .levels = static_cast<std::uint8_t>(levels),
            .tile_bins = static_cast<std::uint16_t>(tile_bins),
            .transform = u32(std::ssize(layout_.transforms))};
  }

  /// `root` is a tile of the whole transform.
  void add_node_tiles(const LaunchKey& key, const TileRecord& root, int depth) {
    for (Count path = 0; path < Count{1} << depth; ++path) {
      const Term node = descend({.rows = root.node_rows}, path, depth);
      TileRecord tile = root;
      tile.source += node.first * root.source_pitch;
      tile.target += node.first * root.target_pitch;
      tile.node_rows = node.rows;
      add_tiles(key, tile, {0, node.rows}, kernel_.tile_rows);
    }
  }

  void add_tiles(const LaunchKey& key, TileRecord tile, Interval rows, Count most_rows) {
    std::vector<TileRecord>& tiles = pending_[key];
    for (Count first = rows.begin; first < rows.end; first += most_rows) {
      tile.first_row = static_cast<std::int32_t>(first);
      tile.rows = std::min(most_rows, rows.end - first);
      tiles.push_back(tile);
    }
  }

  void open_chunk(const Detrend& detrend) {
    if (!layout_.chunks.empty()) close_chunk();
    layout_.chunks.push_back({.detrend = detrend,
                              .stages = {.begin = std::ssize(layout_.stages)},
                              .transforms = {.begin = std::ssize(layout_.transforms)},
                              .floor_trials = {.begin = std::ssize(layout_.floor_trials)}});
  }

  void close_chunk() {
    Chunk& chunk = layout_.chunks.back();
    chunk.stages.end = std::ssize(layout_.stages);
    chunk.transforms.end = std::ssize(layout_.transforms);
    chunk.floor_trials.end = std::ssize(layout_.floor_trials);
    for (const auto& [key, tiles] : pending_) {
      const auto [pass, kind, run, chords] = key;
      Count bins = 0;
      for (const TileRecord& tile : tiles) bins += Count{tile.rows} * tile.bins;
      const Count first = std::ssize(layout_.tiles);
      layout_.tiles.insert(layout_.tiles.end(), tiles.begin(), tiles.end());
      chunk.launches.push_back(
          {kind,
           run,
           chords,
           {first, std::ssize(layout_.tiles)},
           bytes_of<float>(kind == FoldLaunch::Kind::screen ? bins : 2 * bins)});
    }
    pending_.clear();
    layout_.workspace_size = std::max(layout_.workspace_size, load_.words);
    layout_.survivors_size = std::max(layout_.survivors_size, load_.trials);
    layout_.periodogram_size = std::max(layout_.periodogram_size, chunk.periodogram_values);
    load_ = {};
  }

  const Plan& plan_;
  const FfaKernelSettings& kernel_;
  const Tiling& tiling_;
  Load limit_;
  Load load_;
  FfaLayout layout_;
  std::map<LaunchKey, std::vector<TileRecord>> pending_;
};

}  // namespace

FfaLayout make_ffa_layout(const Plan& plan, const Tiling& tiling, Load limit, Count first_trial) {
  FfaLayout layout = LayoutBuilder(plan, tiling, limit).build();
  for (TransformRecord& transform : layout.transforms) transform.first_trial += first_trial;
  return layout;
}

}  // namespace pleat::opencl
