#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/burst_finder.hpp"
#include "backend/dedisperser.hpp"
#include "backend/evidence.hpp"
#include "backend/series_passes.hpp"
#include "base/memory.hpp"
#include "base/timeline.hpp"
#include "plan/plan.hpp"

namespace pleat {

/// A series whose standard deviation, once detrended, is under this share of its range is flat.
constexpr double kFlatness = 1e-6;

/// How a plan is going to be used.
struct Usage {
  Count series = 1;  // in all; no more room is made than they need
  bool periodograms = false;
  bool envelopes = false;  // for add_evidence(), in place of peaks
  bool from_bank = false;  // slots are filled by resample(), not by upload()
  bool at_rest = false;    // and every row then has one run, with no shift
  Timeline* timeline = nullptr;
  /// Told of each further piece of work that is done, in series. May be called from any thread.
  std::function<void(double)> progress;

  /// For a part of a plan that has this share of its work.
  [[nodiscard]] Usage for_share(double share) const {
    Usage part = *this;
    if (progress) part.progress = [whole = progress, share](double done) { whole(share * done); };
    return part;
  }
};

/// How a back end lays a plan out in memory.
struct Footprint {
  Count batch = 1;  // series searched together
  Count slots = 1;  // batches that can be under way at once
  Count host_bytes = 0;
  Count device_bytes = 0;
};

/// Searches series of one shape, a batch at a time. Each slot goes round samples, upload, launch,
/// collect, independently of the others. Launching again searches the uploaded batch again.
class Searcher {
 public:
  virtual ~Searcher() = default;

  [[nodiscard]] virtual Footprint footprint() const = 0;
  /// Room for a batch, one series after another. Any thread may fill it, until upload.
  virtual std::span<float> samples(Count slot) = 0;
  /// Takes one scale for each series that has been filled in. May return before it is done.
  virtual void upload(Count slot, std::span<const SampleScale> scales) = 0;
  /// Waits for the upload, and lets `edit` change the series where they then lie. It returns their
  /// new scales.
  virtual void edit(Count slot,
                    const std::function<std::vector<SampleScale>(SeriesBank&)>& edit) = 0;
  /// In place of samples() and upload(). The bank, which is the same back end's, must stay as it is
  /// until the slot is collected.
  virtual void resample(Count slot, const SeriesBank& bank,
                        std::span<const RowToResample> rows) = 0;
  /// May return before it is done.
  virtual void launch(Count slot) = 0;
  virtual std::vector<SeriesResult> collect(Count slot) = 0;
  /// Copies out one series of a slot that has been collected, and not yet filled again.
  virtual void fetch(Count slot, Count series, std::span<float> samples) = 0;
  /// Likewise, adds its evidence to a stack. The sums are complete after finish().
  virtual void add_evidence(Count slot, Count series, const SeriesResult& result,
                            std::span<const EvidenceTarget> targets) = 0;
  /// Waits for all that has been asked of it.
  virtual void finish() {}
};

/// Threads may share one, though not what it makes.
class Backend {
 public:
  virtual ~Backend() = default;

  /// opencl, cpu or reference.
  [[nodiscard]] virtual std::string name() const = 0;
  /// The hardware, for people.
  [[nodiscard]] virtual std::string device() const = 0;
  /// Allocates nothing large. Throws a LimitError if the plan does not fit.
  [[nodiscard]] virtual Footprint footprint(const Plan& plan, const Usage& usage) const = 0;
  /// The least memory limit, in bytes, under which the plan fits.
  [[nodiscard]] virtual Count least_bytes(const Plan& plan, const Usage& usage) const = 0;
  /// A rough time for one series, in seconds.
  [[nodiscard]] virtual double estimate_seconds(const Plan& plan) const = 0;
  /// The searcher keeps references to the plan and to the back end.
  virtual std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) = 0;

  /// Gives up its device, which it opens again if it is used. Nothing that it made may be left.
  virtual void close() {}

  [[nodiscard]] virtual Capacity capacity() const { return {}; }
  virtual std::unique_ptr<SeriesBank> make_bank(Count rows, Count length);
  /// For this back end's banks.
  virtual std::unique_ptr<SeriesPasses> make_passes(const PassesJob& job);
  virtual std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& settings,
                                                         Timeline* timeline) = 0;
  /// `block` is in spectra.
  virtual std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) = 0;
  /// It keeps references to the source and the cleaning, and may be used from another thread.
  virtual std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job,
                                                        const Cleaning& cleaning,
                                                        const StoreWindow& window) = 0;
};

/// Host bytes for the periodograms of one series, or 0 if they are not wanted.
Count periodogram_bytes(const Plan& plan, const Usage& usage);

/// The best S/N of each trial period, for all ranges in turn.
std::vector<float> envelope_of(const Plan& plan, const SeriesResult& result);

/// On the host, wherever the grids are.
void add_envelope(std::span<const float> envelope, std::span<const EvidenceTarget> targets);

/// The host makes envelopes from periodograms.
inline Usage on_host(Usage usage) {
  usage.periodograms = usage.periodograms || usage.envelopes;
  return usage;
}

/// Searches one series that is already in memory.
SeriesResult search_series(Searcher& searcher, std::span<const float> samples,
                           const SampleScale& scale);

/// The slots of a back end that works in host memory, and does its work when launched.
class HostSearcher : public Searcher {
 public:
  HostSearcher(const Plan& plan, const Footprint& footprint);

  [[nodiscard]] Footprint footprint() const override { return footprint_; }
  std::span<float> samples(Count slot) override;
  void upload(Count slot, std::span<const SampleScale> scales) override;
  void edit(Count slot, const std::function<std::vector<SampleScale>(SeriesBank&)>& edit) override;
  void resample(Count slot, const SeriesBank& bank, std::span<const RowToResample> rows) override;
  void launch(Count slot) override;
  std::vector<SeriesResult> collect(Count slot) override;
  void fetch(Count slot, Count series, std::span<float> samples) override;
  /// From the result's periodograms.
  void add_evidence(Count slot, Count series, const SeriesResult& result,
                    std::span<const EvidenceTarget> targets) override;

 protected:
  virtual std::vector<SeriesResult> search(std::span<const float> samples,
                                           std::span<const SampleScale> scales) = 0;

 private:
  struct Slot {
    std::vector<float> samples;
    std::vector<SampleScale> scales;
    std::vector<SeriesResult> results;
  };
  const Plan& searched_;
  Footprint footprint_;
  std::vector<Slot> slots_;
};

}  // namespace pleat
