#pragma once

#include "backend/opencl/ffa/context.hpp"

namespace pleat::opencl {

/// Makes a chunk's stages in the workspace, and runs the passes of the tree that are stored.
class StoredPasses {
 public:
  explicit StoredPasses(const FfaContext& context);

  void fold(const Chunk& chunk, const Batch& batch);

 private:
  using FoldKernel = Kernel<Buffer<TileRecord>, ulong, Buffer<TransformRecord>, Buffer<float>,
                            Buffer<float>, Pitches, uint, Buffer<Unfit>>;

  FoldKernel& kernel(Precision precision, const FoldLaunch& launch);

  const FfaContext& context_;
  /// By precision and run; the general kernel has none.
  KernelCache<std::pair<Precision, Count>, FoldKernel> kernels_;
};

}  // namespace pleat::opencl
