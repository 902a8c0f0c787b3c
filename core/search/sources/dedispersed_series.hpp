#pragma once

#include "search/sources/series_source.hpp"

namespace pleat {

/// The DM trials of channelised data. Cleaned spectra are kept in a store on the back end, or in a
/// window on it where memory is short.
class DedispersedSource : public SeriesSource {
 public:
  struct Store {
    StoreWindow window;
    Count buffer_bytes = 0;  // for SpectraJob
    SourceMemory memory;
    bool keeps_spectra = false;  // the device has room for them as recorded, too
  };

  DedispersedSource(std::shared_ptr<const SpectrumSource> spectra, std::optional<Mask> mask)
      : spectra_(std::move(spectra)), mask_(std::move(mask)) {}

  /// The observation must be channelised.
  static const DedispersedSource& of(const Observation& observation) {
    return dynamic_cast<const DedispersedSource&>(*observation.source);
  }

  [[nodiscard]] const SpectrumSource* spectra() const override { return spectra_.get(); }
  [[nodiscard]] SourceMemory memory(const Observation& observation,
                                    const Machine& machine) const override {
    return store(observation, machine).memory;
  }
  [[nodiscard]] Count bytes_per_thread(const RangeGroup& /*group*/) const override { return 0; }
  [[nodiscard]] double estimate_seconds(const Observation& observation,
                                        const Machine& machine) const override;
  [[nodiscard]] Decisions decide(const Observation& observation,
                                 const Machine& machine) const override;
  [[nodiscard]] std::unique_ptr<SeriesFeed> open(const Observation& observation,
                                                 const Decisions& decisions,
                                                 const Machine& machine) const override;

  // The steps of those, which validation takes one at a time.
  [[nodiscard]] Store store(const Observation& observation, const Machine& machine) const;
  [[nodiscard]] static SpectraJob job(const SpectrumSource& spectra, const Store& store,
                                      const Machine& machine);
  /// Spectra in a flagging block.
  [[nodiscard]] Count block(const CleanSettings& settings) const;
  [[nodiscard]] Cleaning cleaning(std::span<const CellStatistics> cells,
                                  const Observation& observation, int threads) const;

 private:
  std::shared_ptr<const SpectrumSource> spectra_;
  std::optional<Mask> mask_;
};

/// `files` are the parts that the spectra come from, in time order; by default, their own path.
Observation observe_spectra(std::shared_ptr<const SpectrumSource> spectra, const Intent& intent,
                            std::vector<std::string> files = {});

}  // namespace pleat
