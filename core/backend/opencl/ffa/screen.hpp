#pragma once

#include "backend/opencl/ffa/context.hpp"

namespace pleat::opencl {

/// Runs the last pass of the tree, which stores nothing, and lists the trials that may be hits.
class Screen {
 public:
  explicit Screen(const FfaContext& context);

  // Either list lasts until the next call.
  const Survivors& screen(const Chunk& chunk, const Batch& batch);
  const Survivors& list_all(const Chunk& chunk, const Batch& batch);

 private:
  using ScreenKernel =
      Kernel<Buffer<TileRecord>, ulong, Buffer<float>, Buffer<TransformRecord>, Buffer<float>,
             Buffer<uint>, Buffer<TrialRecord>, Pitches, uint, Buffer<Unfit>, Buffer<float>, uint>;

  ScreenKernel& kernel(Precision precision, const FoldLaunch& launch);
  void list(const Chunk& chunk, const Batch& batch, Count bins_below);

  const FfaContext& context_;
  Buffer<cl_uint2> folded_samples_;
  SeriesBuffer totals_;  // of each transform's samples
  Survivors survivors_;
  /// By precision, run and chords.
  KernelCache<std::tuple<Precision, Count, Count>, ScreenKernel> kernels_;
  Kernel<Buffer<TransformRecord>, uint, uint, Buffer<uint>, Buffer<TrialRecord>, Pitches>
      list_trials_;
};

}  // namespace pleat::opencl
