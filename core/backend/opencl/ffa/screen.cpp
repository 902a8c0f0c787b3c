#include "backend/opencl/ffa/screen.hpp"

namespace pleat::opencl {

Screen::Screen(const FfaContext& context)
    : context_(context), folded_samples_(context.device.table(context.layout.folded_samples)) {
  Device& device = context.device;
  const FfaLayout& layout = context.layout;
  const Count batch = context.footprint.batch;
  totals_ = {device.allocate<float>(batch * std::ssize(layout.transforms)),
             std::ssize(layout.transforms)};
  survivors_ = {device.allocate<uint>(batch),
                device.allocate<TrialRecord>(batch * layout.survivors_size)};

  if (context.usage.periodograms || std::ranges::any_of(layout.chunks, &Chunk::has_general)) {
    device.build(list_trials_, context.general_program(context.precision), "list_trials",
                 context.group);
  }
  for (const Chunk& chunk : layout.chunks) {
    for (const FoldLaunch& launch : chunk.launches) {
      if (launch.kind == FoldLaunch::Kind::screen) kernel(context.precision, launch);
    }
  }
}

Screen::ScreenKernel& Screen::kernel(Precision precision, const FoldLaunch& launch) {
  const FfaContext& c = context_;
  return kernels_.get(
      c.device, {precision, launch.run, launch.chords}, "screen_tiles", c.tile_group(), [&] {
        return c.tile_program("ffa/screen.cl", precision, launch, c.settings.screen_registers);
      });
}

const Survivors& Screen::screen(const Chunk& chunk, const Batch& batch) {
  const FfaContext& c = context_;
  c.preparation.leading_sums(batch, c.stages, folded_samples_, chunk.transforms, totals_);
  c.dispatcher.clear(survivors_.counts, batch.series);
  for (const FoldLaunch& launch : chunk.launches) {
    if (launch.kind != FoldLaunch::Kind::screen) continue;
    c.dispatcher.run(kernel(batch.precision, launch), c.tile_grid(launch, batch), c.tiles,
                     launch.tiles.begin, c.workspace, c.transforms, totals_.buffer,
                     survivors_.counts, survivors_.trials, c.pitches, batch.series, c.unfit,
                     batch.envelopes, batch.first);
  }
  if (chunk.has_general) list(chunk, batch, c.tiling.least_tiled_bins());
  return survivors_;
}

const Survivors& Screen::list_all(const Chunk& chunk, const Batch& batch) {
  context_.dispatcher.clear(survivors_.counts, batch.series);
  list(chunk, batch, kBinLimits.max + 1);
  return survivors_;
}

void Screen::list(const Chunk& chunk, const Batch& batch, Count bins_below) {
  const FfaContext& c = context_;
  c.dispatcher.run(list_trials_, {chunk.transforms.size(), c.group, batch.series}, c.transforms,
                   chunk.transforms.begin, bins_below, survivors_.counts, survivors_.trials,
                   c.pitches);
}

}  // namespace pleat::opencl
