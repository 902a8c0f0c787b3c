#pragma once

#include "search/engine.hpp"

namespace pleat {

// From an observation to its candidates. Every search goes this way: in memory, into a folder,
// resumed, in shards, or merged from them.

/// What earlier runs did.
class SavedTrials {
 public:
  virtual ~SavedTrials() = default;

  [[nodiscard]] virtual std::optional<Decisions> decisions() const = 0;
  /// Whether the trial need not be searched again.
  [[nodiscard]] virtual bool has(const TrialKey& key) const = 0;
  virtual void replay(const FoundTrial& found) const = 0;
};

/// Keeps what a run does, for later ones.
class TrialStore : public TrialSink {
 public:
  virtual void keep(const Decisions& decisions) = 0;
};

struct SearchJob {
  std::vector<MachineSettings> machines;  // as Engine::machines takes them
  /// A shard's trials; empty for all. A shard leaves refinement to the merge.
  TrialFilter share;
  bool refines_share = false;  // as it is all that is wanted, and no shard
  bool periodograms = false;
  EvidenceTargets stack;  // as in a TrialJob

  const SavedTrials* saved = nullptr;
  TrialStore* store = nullptr;    // is given only what is new
  std::vector<TrialSink*> sinks;  // are given every result, saved or new

  Timeline* timeline = nullptr;
  /// Told of the share of this run's work that is done, from 0 to 1. If it throws, the search
  /// stops.
  std::function<void(double)> progress;
};

/// Decides, searches the trials that are not saved, sifts and refines.
Findings search(const Observation& observation, Engine& engine, SearchJob job = {});

/// The same, but only as far as the sinks.
Decisions search_trials(const Observation& observation, Engine& engine, const SearchJob& job);

// These two take an observation that was opened for series only.

/// One candidate of its one series, at a period in seconds or else at its ephemeris's. Its settings
/// give the acceleration and the jerk.
Findings fold(Observation observation, const Engine& engine, std::optional<double> named_period,
              bool is_fixed);

using SeriesSink = std::function<void(const RangeGroup&, Count series, std::span<const float>)>;
void make_series(const Observation& observation, const Engine& engine, const SeriesSink& sink);

}  // namespace pleat
