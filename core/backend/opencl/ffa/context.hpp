#pragma once

#include "backend/opencl/ffa/layout.hpp"

namespace pleat::opencl {

/// What the parts of an FFA search share: its layout, that layout's tables on the device, and the
/// workspace.
struct FfaContext : Resources {
  explicit FfaContext(const Resources& resources);

  /// The program of tiles.cl that ends with `file`.
  [[nodiscard]] ProgramSpec tile_program(const char* file, Precision of_words,
                                         const FoldLaunch& launch,
                                         std::optional<Count> registers) const;
  [[nodiscard]] ProgramSpec general_program(Precision of_words) const;
  /// Scoring, the floor and the peaks are one program, as each costs time to build.
  [[nodiscard]] ProgramSpec score_program(Precision of_words) const;

  /// A group of a tiled kernel takes several planes.
  [[nodiscard]] Grid tile_grid(const FoldLaunch& launch, const Batch& batch) const;
  [[nodiscard]] Count tile_group() const { return settings.lanes * settings.teams; }
  [[nodiscard]] const Transform& planned(Count transform) const;
  [[nodiscard]] float snr_min() const {
    return static_cast<float>(plan.settings.threshold.least_snr());
  }

  const FfaKernelSettings& settings;
  Precision precision;  // that series are first tried in
  Count planes;         // in the workspace
  Count group;          // work-items, in all but the tiled kernels
  Tiling tiling;
  FfaLayout layout;
  Pitches pitches;

  Buffer<StageRecord> stages;
  Buffer<TileRecord> tiles;
  Buffer<TransformRecord> transforms;
  Buffer<RangeRecord> ranges;
  Buffer<float> workspace;
  Buffer<Unfit> unfit;  // by plane
};

/// Variants of a kernel, each built when it is first wanted. Where series are first tried in half
/// precision, single may never be.
template <typename Key, typename Built>
class KernelCache {
 public:
  /// `program` gives the ProgramSpec.
  Built& get(Device& device, const Key& key, const char* name, Count group, const auto& program) {
    Built& kernel = kernels_[key];
    if (!kernel.program.valid()) device.build(kernel, program(), name, group);
    return kernel;
  }

 private:
  std::map<Key, Built> kernels_;
};

/// Trials that may be hits, for each series.
struct Survivors {
  Buffer<uint> counts;
  Buffer<TrialRecord> trials;
};

/// Trials that pass the fixed threshold, for each series, and the samples of its noise floor.
struct Scores {
  Buffer<uint> hit_counts;
  Buffer<HitRecord> hits;
  Buffer<float> hit_snrs;
  Buffer<ushort> hit_bins;
  Buffer<float> floor_snrs;
};

}  // namespace pleat::opencl
