#include "backend/opencl/ffa/context.hpp"

namespace pleat::opencl {

namespace {

/// Enough that working out a tile's recipe costs little beside following it.
constexpr Count kPlanesInGroup = 4;

}  // namespace

FfaContext::FfaContext(const Resources& resources)
    : Resources(resources),
      settings(plan.machine.opencl.ffa),
      precision(first_precision(plan, device.info())),
      planes(ceil_div(footprint.batch, series_per_word(precision))),
      group(fitting_group(device.info(), 128)),
      tiling(settings, device.info().local_bytes),
      layout(make_ffa_layout(plan, tiling,
                             chunk_limit(plan, usage, device.info(), tiling, work_bytes),
                             envelope.first)),
      pitches{.envelope = u64(usage.envelopes ? envelope.pitch : 0),
              .workspace = u64(layout.workspace_size),
              .transforms = layout.transforms.size(),
              .survivors = u64(layout.survivors_size),
              .floor_samples = layout.floor_trials.size(),
              .buckets = u64(layout.buckets_size),
              .widths = u32(width_pitch(plan))},
      stages(device.table(layout.stages)),
      tiles(device.table(std::exchange(layout.tiles, {}))),
      transforms(device.table(layout.transforms)),
      ranges(device.table(layout.ranges)),
      workspace(device.allocate<float>(planes * layout.workspace_size)),
      unfit(device.allocate<Unfit>(planes)) {}

ProgramSpec FfaContext::tile_program(const char* file, Precision of_words, const FoldLaunch& launch,
                                     std::optional<Count> registers) const {
  const Count run = launch.run;
  ProgramSpec spec = word_program({"ffa/tree.cl", "ffa/tiles.cl", file}, of_words,
                                  has_half_instructions(settings.instructions, device.info()));
  spec.define("LANES", settings.lanes).define("TEAMS", settings.teams).define("RUN", run);
  spec.define("TILE_ROWS", settings.tile_rows).define("LOCAL_LEVELS", settings.local_levels);
  spec.define("MAX_TERMS", tiling.max_terms()).define("NODE_SLOTS", tiling.node_slots());
  spec.define("HALO", tiling.halo()).define("PITCH", tiling.pitch(run));
  spec.define("CHORDS", launch.chords)
      .define("POOL", tiling.pool(run))
      .define("PLANES", kPlanesInGroup);
  const bool screens = launch.kind == FoldLaunch::Kind::screen;
  if (screens && usage.envelopes) spec.define("ENVELOPE_SNR", fmt::format("{:e}f", kEnvelopeSnr));
  // Rotations are small only low in the tree, where the screen seldom is.
  spec.define("STRAIGHT", screens ? 0 : std::max<Count>(run - 3, 0));

  // This sets the order of the additions, and so must not change for single precision.
  spec.define("ROWS_AT_ONCE", screens || of_words == Precision::single ? 4 : 2);
  constexpr std::array kPtx{0, 1, 90};
  spec.define("PTX", kPtx.at(static_cast<std::size_t>(settings.instructions)));
  spec.define("REGISTERS_CAPPED", registers ? 1 : 0);
  if (registers) spec.options = fmt::format("-cl-nv-maxrregcount={}", *registers);
  return spec;
}

ProgramSpec FfaContext::general_program(Precision of_words) const {
  ProgramSpec spec = word_program({"ffa/tree.cl", "ffa/general.cl"}, of_words,
                                  has_half_instructions(settings.instructions, device.info()));
  return spec.define("GROUP", group).define("GENERAL_LEVELS", settings.general_levels());
}

ProgramSpec FfaContext::score_program(Precision of_words) const {
  ProgramSpec spec =
      word_program({"ffa/tree.cl", "ffa/score.cl", "ffa/floor.cl", "ffa/peaks.cl"}, of_words,
                   has_half_instructions(settings.instructions, device.info()));
  return spec.define("GROUP", group).define("MAX_LEVELS", 8);
}

Grid FfaContext::tile_grid(const FoldLaunch& launch, const Batch& batch) const {
  const Count rows = ceil_div(batch.planes(), kPlanesInGroup);
  return {launch.tiles.size(), tile_group(), rows, launch.bytes * batch.planes() / rows};
}

const Transform& FfaContext::planned(Count transform) const {
  const Count range = layout.transforms[transform].range;
  return plan.ranges[range].ffa.transforms[transform - layout.first_transforms[range]];
}

}  // namespace pleat::opencl
