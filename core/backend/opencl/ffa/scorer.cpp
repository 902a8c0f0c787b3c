#include "backend/opencl/ffa/scorer.hpp"

namespace pleat::opencl {

Scorer::Scorer(FfaContext& context)
    : context_(context),
      floor_trials_(context.device.table(context.layout.floor_trials)),
      periodogram_(context.device.allocate<float>(
          context.usage.periodograms ? context.layout.periodogram_size : 0)) {
  const Count batch = context.footprint.batch;
  scores_.hit_counts = context.device.allocate<uint>(batch);
  scores_.floor_snrs = context.device.allocate<float>(batch * context.pitches.floor_samples *
                                                      context.pitches.widths);
  make_room(context.plan.machine.opencl.hit_capacity);
  kernel(context.precision);
}

Scorer::ScoreKernel& Scorer::kernel(Precision precision) {
  const FfaContext& c = context_;
  return kernels_.get(c.device, precision, "score_trials", c.group,
                      [&] { return c.score_program(precision); });
}

void Scorer::make_room(Count hits) {
  context_.pitches.hits = hits;
  const Count all = context_.footprint.batch * hits;
  scores_ = {.hit_counts = scores_.hit_counts,
             .floor_snrs = scores_.floor_snrs};  // frees them first
  scores_.hits = context_.device.allocate<HitRecord>(all);
  scores_.hit_snrs = context_.device.allocate<float>(all * context_.pitches.widths);
  scores_.hit_bins = context_.device.allocate<ushort>(all * context_.pitches.widths);
}

void Scorer::start(const Batch& batch) {
  context_.dispatcher.clear(scores_.hit_counts, batch.series);
}

void Scorer::score(const Chunk& chunk, const Batch& batch, const Survivors& survivors) {
  run(chunk, batch, survivors, false);
}

void Scorer::score_all(const Chunk& chunk, const Batch& batch, const Survivors& all,
                       std::vector<Periodogram>& periodograms) {
  const FfaContext& c = context_;
  run(chunk, batch, all, true);
  for (Count first = chunk.transforms.begin; first < chunk.transforms.end;) {
    const TransformRecord& record = c.layout.transforms[first];
    const FfaTrials& trials = c.plan.ranges[record.range].ffa;
    const Count end = std::min(chunk.transforms.end, c.layout.first_transforms[record.range] +
                                                         std::ssize(trials.transforms));
    const Interval rows{c.planned(first).first_trial,
                        c.planned(end - 1).first_trial + c.planned(end - 1).trials};
    const Count widths = std::ssize(trials.widths);
    c.dispatcher.read(periodogram_, static_cast<Count>(record.first_value), rows.size() * widths,
                      &periodograms[record.range][rows.begin * widths]);
    first = end;
  }
}

// The host does not know how many trials survived, so enough groups to fill the device share them.
void Scorer::run(const Chunk& chunk, const Batch& batch, const Survivors& survivors,
                 bool to_periodogram) {
  const FfaContext& c = context_;
  const Interval floor = to_periodogram ? Interval() : chunk.floor_trials;
  c.dispatcher.run(
      kernel(batch.precision), {16 * c.device.info().compute_units, c.group, batch.series},
      c.transforms, c.ranges, c.workspace, c.unfit, c.pitches, floor_trials_, floor.begin,
      floor.size(), scores_.floor_snrs, survivors.counts, survivors.trials, c.snr_min(),
      scores_.hit_counts, scores_.hits, scores_.hit_snrs, scores_.hit_bins, to_periodogram ? 1 : 0,
      periodogram_, batch.envelopes, batch.first, cl::Local(bytes_of<float>(chunk.most_bins)));
}

}  // namespace pleat::opencl
