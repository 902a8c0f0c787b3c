#pragma once

#include "backend/backend.hpp"
#include "candidates/refine/fold_source.hpp"
#include "search/observation.hpp"
#include "search/sources/store_folds.hpp"

namespace pleat {

/// What is decided about an observation before its trials start. A trial depends on nothing else.
struct Decisions {
  std::optional<Cleaning> cleaning;
  Subtraction subtraction;
  std::optional<Overview> overview;   // from before its sources were subtracted
  std::shared_ptr<KeptSpectra> kept;  // changes no result, and is not stored
};

/// One back end, as a search uses it.
struct Machine {
  Backend& backend;
  MachineSettings settings;
  int threads = 1;  // of the host
  Timeline* timeline = nullptr;
};

/// What a source takes of a machine throughout a search.
struct SourceMemory {
  Count bytes = 0;          // of the back end's memory
  Count staging_bytes = 0;  // of the host's, if the back end has memory of its own
  /// The host makes its series, and so can put them straight into a searcher's slots.
  bool makes_on_host = true;
  bool is_whole = true;  // a bank can be filled without reading everything again
  Count ample_rows = 1;  // a longer bank would not be filled any faster
};

/// What became of a series that was to be made.
struct MadeSeries {
  SampleScale scale;
  std::string failure;  // empty unless it could not be made; its samples are then 0
};

/// A source, set up on one machine.
class SeriesFeed {
 public:
  virtual ~SeriesFeed() = default;

  /// `members` are rising places in RangeGroup::series. Their series go into the bank's first rows.
  virtual std::vector<MadeSeries> fill(const RangeGroup& group, std::span<const Count> members,
                                       SeriesBank& bank, int threads) = 0;
  /// Until the next call of this or of a fold, series are made without it.
  virtual void take_out(const Subtraction& subtraction) = 0;
  /// The data without that, for refinement. The feed must outlive them.
  [[nodiscard]] virtual std::unique_ptr<FoldSource> folds(const Subtraction& subtraction) = 0;
  /// Absent unless the series are made from spectra.
  [[nodiscard]] virtual std::optional<SpectraStore> store() = 0;
};

/// Where an observation's series come from. Each call takes the observation that it belongs to.
class SeriesSource {
 public:
  virtual ~SeriesSource() = default;

  /// Null unless the series are made from spectra.
  [[nodiscard]] virtual const SpectrumSource* spectra() const = 0;

  /// Allocates nothing. Throws a LimitError if it does not fit.
  [[nodiscard]] virtual SourceMemory memory(const Observation& observation,
                                            const Machine& machine) const = 0;
  /// Host bytes for each thread that fills a bank, besides the row itself.
  [[nodiscard]] virtual Count bytes_per_thread(const RangeGroup& group) const = 0;
  /// A rough time to make all the series.
  [[nodiscard]] virtual double estimate_seconds(const Observation& observation,
                                                const Machine& machine) const = 0;

  [[nodiscard]] virtual Decisions decide(const Observation& observation,
                                         const Machine& machine) const = 0;
  /// Keeps references to the observation and the cleaning. It takes its memory when first used.
  [[nodiscard]] virtual std::unique_ptr<SeriesFeed> open(const Observation& observation,
                                                         const Decisions& decisions,
                                                         const Machine& machine) const = 0;
};

/// Whether undispersed interference is measured in its spectra, and taken out.
bool suppresses(const Observation& observation);

/// What is done to a group's series before they are searched. With no ranges, they are only written
/// out, and get just what the user has named.
Conditioning conditioning_of(const Observation& observation, const RangeGroup& group);
/// Without the lines that the user has named.
Conditioning conditioning_of(const Settings& settings, const RangeGroup& group);

}  // namespace pleat
