#include "backend/opencl/ffa/stored_passes.hpp"

namespace pleat::opencl {

StoredPasses::StoredPasses(const FfaContext& context) : context_(context) {
  for (const Chunk& chunk : context.layout.chunks) {
    for (const FoldLaunch& launch : chunk.launches) {
      if (launch.kind != FoldLaunch::Kind::screen) kernel(context.precision, launch);
    }
  }
}

StoredPasses::FoldKernel& StoredPasses::kernel(Precision precision, const FoldLaunch& launch) {
  const FfaContext& c = context_;
  if (launch.kind == FoldLaunch::Kind::general) {
    return kernels_.get(c.device, {precision, 0}, "fold_general", c.group,
                        [&] { return c.general_program(precision); });
  }
  return kernels_.get(c.device, {precision, launch.run}, "fold_tiles", c.tile_group(), [&] {
    return c.tile_program("ffa/fold.cl", precision, launch, c.settings.fold_registers);
  });
}

void StoredPasses::fold(const Chunk& chunk, const Batch& batch) {
  const FfaContext& c = context_;
  c.preparation.downsample(batch, c.stages, chunk.stages, chunk.stage_samples,
                           {c.workspace, c.layout.workspace_size}, c.unfit);
  for (const FoldLaunch& launch : chunk.launches) {
    if (launch.kind == FoldLaunch::Kind::screen) continue;
    const bool general = launch.kind == FoldLaunch::Kind::general;
    const Grid grid = general ? Grid{launch.tiles.size(), c.group, batch.planes(), launch.bytes}
                              : c.tile_grid(launch, batch);
    c.dispatcher.run(kernel(batch.precision, launch), grid, c.tiles, launch.tiles.begin,
                     c.transforms, c.workspace, c.workspace, c.pitches, batch.series, c.unfit);
  }
}

}  // namespace pleat::opencl
