#pragma once

#include "clean/spectra/off_pulse.hpp"
#include "residual/samples.hpp"

// A filterbank's weighted spectra are kept in a store on the back end, or in a window on it where
// memory is short.
namespace pleat {

struct StorePlan {
  ResidualMemory memory;
  StoreWindow window;
  Count buffer_bytes = 0;  // these two are for SpectraJob
  Count subband_bytes = 0;
  bool keeps_spectra = false;  // the device has room for them as recorded, too

  [[nodiscard]] SpectraJob job(const SpectrumSource& spectra, const Machine& machine) const {
    return {spectra,         machine.settings.opencl, buffer_bytes,
            machine.threads, machine.timeline,        subband_bytes};
  }
};

/// Allocates nothing. Throws a LimitError if it does not fit.
StorePlan plan_store(const Observation& observation, const Machine& machine);

/// Whether undispersed interference is measured in the store, and taken out.
bool suppresses(const Observation& observation);

/// Spectra in a flagging block.
Count flagging_block(const Observation& observation);

Cleaning weights_from(std::span<const CellStatistics> cells, const Observation& observation,
                      int threads, const OffPulse* off_pulse = nullptr);

/// Reads all the spectra. Sets `kept` if the device keeps them.
Cleaning measure_weights(const Observation& observation, const Machine& machine,
                         std::shared_ptr<KeptSpectra>& kept);

/// Reads all the spectra again, to give back the cells that stood out only for a source's pulses.
/// Absent if there are none.
std::optional<Cleaning> reweigh(const Observation& observation, const Machine& machine,
                                const Cleaning& weights, const PulseWindow& window);

class SpectraStore : public Samples {
 public:
  /// Keeps references. It takes its memory when it is first used, or at once if `kept` is full.
  SpectraStore(const Observation& observation, const Machine& machine, const Cleaning& weights,
               std::shared_ptr<KeptSpectra> kept);

  std::vector<MadeSeries> fill(const Without& without, const RangeGroup& group,
                               std::span<const Count> members, SeriesBank& bank,
                               int threads) override;
  [[nodiscard]] FoldPlan plan_fold(Count series, const Guess& guess, Count subints) const override;
  void fold(const Without& without, std::span<const FoldRequest> requests, Count subbands,
            const FoldRoom& room, const CubeSink& sink) override;
  std::vector<Cutout> cut(const Without& without, std::span<const CutoutRequest> requests,
                          const FoldRoom& room) override;

  [[nodiscard]] const StoreLayout& layout() const { return layout_; }
  Dedisperser& dedisperser(const Without& without);

 private:
  void make_dedisperser();

  const Observation& observation_;
  const Machine& machine_;
  const Cleaning& weights_;
  StoreLayout layout_;
  std::vector<double> gains_;  // by row, as in a Subband
  std::shared_ptr<KeptSpectra> kept_;
  std::shared_ptr<const SpectrumSource> spectra_;
  std::unique_ptr<Dedisperser> dedisperser_;
  Without taken_out_;
  std::mutex filling_;
};

}  // namespace pleat
