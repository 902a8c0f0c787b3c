#pragma once

#include "backend/opencl/ffa/needs.hpp"

namespace pleat::opencl {

/// One launch of a folding kernel.
struct FoldLaunch {
  enum class Kind { general, fold, screen };
  Kind kind = Kind::general;
  Count run = 0;  // with `kind` and `chords`, picks the program
  Count chords = 0;
  Interval tiles;
  Count bytes = 0;  // read and written
};

/// Consecutive transforms that fit in the workspace together, and are detrended alike.
struct Chunk {
  Detrend detrend;
  Interval stages;
  Interval transforms;
  Interval floor_trials;
  Count stage_samples = 0;
  Count most_bins = 0;
  Count folded_bins = 0;
  Count periodogram_values = 0;
  bool has_general = false;  // some transforms are not screened
  std::vector<FoldLaunch> launches;
};

/// Where everything lies on the device, and what is launched in what order.
struct FfaLayout {
  std::vector<Chunk> chunks;
  std::vector<StageRecord> stages;
  std::vector<TileRecord> tiles;
  std::vector<TransformRecord> transforms;  // of all ranges, one range after another
  std::vector<cl_uint2> folded_samples;     // for each transform: its stage, and rows x bins
  std::vector<RangeRecord> ranges;
  std::vector<FloorTrialRecord> floor_trials;
  std::vector<Count> first_transforms;  // of each range
  Count workspace_size = 0;             // words in each plane

  // For each series:
  Count survivors_size = 0;
  Count periodogram_size = 0;
  Count buckets_size = 0;
};

/// `first_trial` is where the plan's trials start in an envelope.
FfaLayout make_ffa_layout(const Plan& plan, const Tiling& tiling, Load limit, Count first_trial);

}  // namespace pleat::opencl
