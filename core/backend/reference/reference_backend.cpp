#include "backend/reference/reference_backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host_passes.hpp"
#include "backend/host_peaks.hpp"
#include "backend/reference/brute_force.hpp"
#include "backend/reference/direct.hpp"
#include "backend/reference/ffa.hpp"
#include "backend/reference/fourier.hpp"
#include "backend/reference/ladder.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

using reference::Series;

class ReferenceSearcher : public HostSearcher {
 public:
  ReferenceSearcher(const Plan& plan, Usage usage, const Footprint& footprint, int threads)
      : HostSearcher(plan, footprint), plan_(plan), usage_(std::move(usage)), threads_(threads) {}

 private:
  std::vector<SeriesResult> search(std::span<const float> samples,
                                   std::span<const SampleScale> scales) override {
    const ScopedSpan span(usage_.timeline, "reference");
    const auto work = static_cast<double>(plan_.work());
    const auto progress = [&](Count done) {
      if (usage_.progress) usage_.progress(static_cast<double>(done) / work);
    };
    std::vector<SeriesResult> results(1);
    SeriesResult& result = results.front();
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      const Series prepared =
          reference::prepare(samples, scales[0], plan_, plan_.ranges[range].detrend);
      if (prepared.empty()) return {{.flat = true}};
      if (plan_.is_direct()) {
        reference::direct_search(prepared, plan_, range, threads_, progress, result);
      } else if (plan_.ranges[range].is_fourier()) {
        search_spectrum(prepared, range, scales[0].skew, progress, result);
      } else {
        result.periodograms.push_back(reference::ffa_periodogram(
            prepared, plan_.ranges[range].ffa, plan_.settings.score.scale, threads_, progress));
        result.floor_samples.push_back(
            reference::floor_samples(result.periodograms.back(), plan_.ranges[range]));
        std::vector<Peak> peaks =
            reference::ffa_peaks(result.periodograms.back(), plan_, range, scales[0].skew);
        find_phases(prepared, plan_.ranges[range].ffa, peaks);
        result.peaks.insert(result.peaks.end(), peaks.begin(), peaks.end());
      }
    }
    if (plan_.is_direct()) finish_direct_result(plan_, result);
    if (!usage_.periodograms) result.periodograms.clear();
    return results;
  }

  void search_spectrum(const Series& prepared, Count range, double skew,
                       const std::function<void(Count)>& progress, SeriesResult& result) {
    const RangePlan& part = plan_.ranges[range];
    const FourierTrials& trials = part.fourier;
    if (range == 0 || !go_together(plan_.ranges[range - 1].range, part.range))
      amplitudes_ = reference::amplitudes_of(prepared, trials.spectrum);
    const Periodogram& snrs = result.periodograms.emplace_back(
        reference::screened(amplitudes_, trials, threads_, progress));
    result.floor_samples.push_back(reference::floor_samples(snrs, part));

    const std::vector<Nominee> nominees = reference::nominees_in(snrs, trials);
    std::vector<Peak> peaks(nominees.size());
    parallel_for(std::ssize(nominees), threads_, [&](Count i, int) {
      const Polished own = reference::polish(amplitudes_, trials, nominees[i]);
      peaks[i] = trials.peak(range, own.point, static_cast<float>(own.snr));
    });
    std::ranges::copy(fourier_peaks(plan_, range, peaks, result.floor_samples.back(), skew),
                      std::back_inserter(result.peaks));
  }

  void find_phases(const Series& prepared, const FfaTrials& trials,
                   std::vector<Peak>& peaks) const {
    for (auto first = peaks.begin(); first != peaks.end();) {
      const Count stage = trials.transform_of(first->trial).stage;
      const auto last = std::find_if(first, peaks.end(), [&](const Peak& peak) {
        return trials.transform_of(peak.trial).stage != stage;
      });
      const Series samples = reference::downsample(prepared, trials.stages[stage]);
      const reference::Scorer scorer(trials.stages[stage], plan_.settings.score.scale);
      parallel_for(last - first, threads_, [&](Count index, int) {
        Peak& peak = first[index];
        const Series snr =
            reference::ffa_snr_by_bin(samples, scorer, trials, peak.trial, peak.width);
        peak.first_bin = std::max_element(snr.begin(), snr.end()) - snr.begin();
      });
      first = last;
    }
  }

  const Plan& plan_;
  Usage usage_;
  int threads_;
  reference::Amplitudes amplitudes_;  // of the last Fourier range
};

class ReferenceBackend : public Backend {
 public:
  explicit ReferenceBackend(int threads) : threads_(threads) {}

  [[nodiscard]] std::string name() const override { return "reference"; }

  [[nodiscard]] std::string device() const override {
    return fmt::format("double precision, {} thread{}", threads_, threads_ == 1 ? "" : "s");
  }

  [[nodiscard]] Count least_bytes(const Plan& plan, const Usage& /*usage*/) const override {
    Count longest_stage = 0;
    Count spectrum = 0;
    for (const RangePlan& range : plan.ranges) {
      if (range.ffa.count > 0) longest_stage = std::max(longest_stage, range.ffa.stages[0].samples);
      spectrum = std::max(spectrum, range.fourier.spectrum.size);
    }
    return bytes_of<float>(plan.shape.samples) +
           bytes_of<double>(3 * plan.shape.samples + 2 * longest_stage * threads_ + 6 * spectrum) +
           periodogram_bytes(plan, {.periodograms = true});
  }

  [[nodiscard]] Footprint footprint(const Plan& plan, const Usage& usage) const override {
    const Count bytes = least_bytes(plan, usage);
    Ledger(plan.machine.memory_mb).lease(Memory::host, bytes);
    return {.host_bytes = bytes};
  }

  [[nodiscard]] double estimate_seconds(const Plan& plan) const override {
    const double seconds_per_unit = plan.is_direct() ? 5e-10 : 5e-8;
    return static_cast<double>(plan.work()) * seconds_per_unit / threads_;
  }

  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    return std::make_unique<ReferenceSearcher>(plan, on_host(usage), footprint(plan, usage),
                                               threads_);
  }

  std::unique_ptr<SeriesPasses> make_passes(const PassesJob& job) override {
    return make_exact_passes(job);
  }

  std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& /*settings*/,
                                                 Timeline* /*timeline*/) override {
    return std::make_unique<HostBurstFinder>(reference::ladder_hits);
  }

  std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) override {
    return reference::measure_cells(job, block);
  }

  std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                                const StoreWindow& window) override {
    return reference::make_dedisperser(job, cleaning, window.decimation);
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(int threads) {
  return std::make_unique<ReferenceBackend>(threads);
}

}  // namespace pleat
