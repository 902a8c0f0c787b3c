#pragma once

#include "opencl/ffa_records.hpp"
#include "opencl/method.hpp"
#include "opencl/tiling.hpp"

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
  // For each series:
  Count workspace_size = 0;
  Count survivors_size = 0;
  Count periodogram_size = 0;
  Count cells_size = 0;
};

/// The most widths in any range.
Count width_pitch(const Plan& plan);

/// Throws a LimitError if the device cannot run the kernels that the settings ask for.
Needs ffa_needs(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count slots);

/// `work_bytes` is at least Needs::least_work.
FfaLayout make_ffa_layout(const Plan& plan, const Usage& usage, const Tiling& tiling,
                          Count work_bytes);

}  // namespace pleat::opencl
