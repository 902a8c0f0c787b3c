#include "backend/opencl/ffa/ffa_search.hpp"

#include "backend/opencl/ffa/peak_finder.hpp"
#include "backend/opencl/ffa/scorer.hpp"
#include "backend/opencl/ffa/screen.hpp"
#include "backend/opencl/ffa/stored_passes.hpp"

namespace pleat::opencl {
namespace {

class FfaSearch : public SearchMethod {
 public:
  explicit FfaSearch(const Resources& resources)
      : context_(resources),
        stored_passes_(context_),
        screen_(context_),
        scorer_(context_),
        peak_finder_(context_) {
    for (Count slot = 0; slot < resources.footprint.slots; ++slot)
      slots_.push_back(std::make_unique<Slot>(context_, floor_values()));
  }

  void launch(Count slot_index, const Batch& batch) override {
    Slot& slot = *slots_[slot_index];
    slot.batch = batch;
    slot.batch.precision = context_.precision;
    enqueue(slot, slot.batch, static_cast<bool>(context_.usage.progress));
  }

  bool collect(Count slot_index, std::vector<SeriesResult>& results) override {
    Slot& slot = *slots_[slot_index];
    const std::vector<bool> unfit = unfit_series(slot);
    if (!take(slot, slot.batch, unfit, results)) return false;

    // Neighbours that half precision failed go again together, as far as the workspace has planes.
    for (Count first = 0; first < std::ssize(results); ++first) {
      if (!unfit[first]) continue;
      Batch again = slot.batch;
      again.precision = Precision::single;
      again.first = first;
      again.series = 1;
      while (again.series < context_.planes && first + 1 < std::ssize(results) &&
             unfit[first + 1]) {
        ++again.series;
        ++first;
      }
      do {
        enqueue(slot, again, false);
        context_.dispatcher.wait(context_.dispatcher.mark());
      } while (!take(slot, again, std::vector<bool>(again.series),
                     std::span(results).subspan(again.first, again.series)));
    }
    return true;
  }

 private:
  struct Slot {
    Slot(const FfaContext& c, Count floor_values)
        : peaks(c.device, c.dispatcher, c.footprint.batch * c.layout.buckets_size),
          hit_counts(c.device, c.dispatcher, bytes_of<uint>(c.footprint.batch)),
          floor_snrs(c.device, c.dispatcher, bytes_of<float>(c.footprint.batch * floor_values + 1)),
          unfit(c.device, c.dispatcher, bytes_of<Unfit>(c.planes)) {}

    std::vector<Periodogram> periodograms;  // outlives the pinned memory, which waits for commands
    ResultList<PeakRecord> peaks;
    PinnedMemory hit_counts;
    PinnedMemory floor_snrs;
    PinnedMemory unfit;
    Batch batch;
    Count hit_capacity = 0;  // when it was launched
  };

  void enqueue(Slot& slot, const Batch& batch, bool tells_progress) {
    const FfaContext& c = context_;
    slot.hit_capacity = c.pitches.hits;
    slot.periodograms.clear();
    for (Count range = 0; c.usage.periodograms && range < std::ssize(c.plan.ranges); ++range) {
      slot.periodograms.emplace_back(PeriodogramAxes(c.plan, range).size());
    }

    c.dispatcher.clear(c.unfit, c.planes);
    scorer_.start(batch);
    const Chunk* previous = nullptr;
    for (const Chunk& chunk : c.layout.chunks) {
      if (previous == nullptr || previous->detrend != chunk.detrend)
        c.preparation.prepare(batch, chunk.detrend);
      previous = &chunk;
      stored_passes_.fold(chunk, batch);
      scorer_.score(chunk, batch, screen_.screen(chunk, batch));
      // Apart from the search itself, so that its peaks are the same with a periodogram as without.
      if (c.usage.periodograms)
        scorer_.score_all(chunk, batch, screen_.list_all(chunk, batch), slot.periodograms);
      if (tells_progress) {
        const double share = static_cast<double>(chunk.folded_bins * batch.series) / work_;
        c.dispatcher.when_done([&c, share] { c.usage.progress(share); });
      }
    }

    const Scores& scores = scorer_.scores();
    peak_finder_.find(batch, scores, slot.peaks);
    c.dispatcher.read(scores.hit_counts, 0, batch.series, slot.hit_counts.as<uint>());
    if (batch.precision == Precision::half)
      c.dispatcher.read(c.unfit, 0, batch.planes(), slot.unfit.as<Unfit>());
    if (floor_values() > 0)
      c.dispatcher.read(scores.floor_snrs, 0, batch.series * floor_values(),
                        slot.floor_snrs.as<float>());
  }

  [[nodiscard]] static std::vector<bool> unfit_series(const Slot& slot) {
    std::vector<bool> unfit(slot.batch.series);
    for (Count series = 0; slot.batch.precision == Precision::half && series < slot.batch.series;
         ++series) {
      const Unfit& plane = slot.unfit.as<Unfit>()[series / 2];
      unfit[series] = ((plane.by_samples | plane.by_sums) >> series % 2 & 1) != 0;
    }
    return unfit;
  }

  /// As collect(), for what was last enqueued. What it gives for unfit series means nothing.
  bool take(Slot& slot, const Batch& batch, const std::vector<bool>& unfit,
            std::span<SeriesResult> results) {
    const FfaContext& c = context_;
    Count most_hits = 0;
    for (Count series = 0; series < batch.series; ++series) {
      if (!unfit[series])
        most_hits = std::max<Count>(most_hits, slot.hit_counts.as<uint>()[series]);
    }
    if (most_hits > c.pitches.hits) {
      c.dispatcher.finish();
      const Count bytes = c.footprint.batch * hit_bytes(c.pitches.widths);
      scorer_.make_room(grown_hit_capacity(c, most_hits, bytes, bytes));
    }
    if (most_hits > slot.hit_capacity) return false;

    for (Count series = 0; series < batch.series; ++series) {
      results[series] = {
          .precision = batch.precision,
          .floor_samples = floor_samples(slot.floor_snrs.as<float>() + series * floor_values())};
    }
    peak_finder_.hand_over(slot.peaks.records(), results);
    results.front().periodograms = std::move(slot.periodograms);
    return true;
  }

  /// For each series.
  [[nodiscard]] Count floor_values() const {
    return std::ssize(context_.layout.floor_trials) * context_.pitches.widths;
  }

  /// From one series' part of the floor's S/N values.
  [[nodiscard]] std::vector<Periodogram> floor_samples(const float* rows) const {
    std::vector<Periodogram> by_range;
    for (const RangePlan& range : context_.plan.ranges) {
      Periodogram& samples = by_range.emplace_back();
      for (std::size_t i = 0; i < range.floor.trials.size(); ++i, rows += context_.pitches.widths) {
        samples.insert(samples.end(), rows, rows + range.ffa.widths.size());
      }
    }
    return by_range;
  }

  FfaContext context_;
  double work_ = static_cast<double>(context_.plan.work());
  StoredPasses stored_passes_;
  Screen screen_;
  Scorer scorer_;
  PeakFinder peak_finder_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace

std::unique_ptr<SearchMethod> make_ffa_search(const Resources& resources) {
  return std::make_unique<FfaSearch>(resources);
}

}  // namespace pleat::opencl
