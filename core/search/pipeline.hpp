#pragma once

#include "search/engine.hpp"

// The four stages from an observation to its candidates. Every command is put together from them.
namespace pleat {

/// What the model stage finds. A trial depends on this and the weights, and on nothing else.
struct DataModel {
  Subtraction subtraction;
  std::optional<Overview> overview;  // from before its sources were subtracted
};

/// Chooses among bright sources. If it is empty, it chooses none.
using SourceFilter = std::function<bool(const PulseTrain&)>;

/// A trial of one of the model stage's rounds.
struct RoundTrial {
  Count residual = 0;  // a checksum of what the data were without
  TrialResult trial;
};

/// What an earlier run got done of the first two stages.
struct SavedStages {
  std::optional<Cleaning> weights;
  std::vector<RoundTrial> rounds;
  std::optional<DataModel> model;
};

/// What earlier runs got done of the scan.
class SavedTrials {
 public:
  virtual ~SavedTrials() = default;
  /// Whether the trial need not be searched again.
  [[nodiscard]] virtual bool has(const TrialKey& key) const = 0;
  virtual void replay(const FoundTrial& found) const = 0;
};

/// Keeps what a run does, for later ones.
class TrialStore : public TrialSink {
 public:
  virtual void keep(const Cleaning& weights) = 0;
  virtual void keep(const RoundTrial& trial) = 0;
  virtual void keep(const DataModel& model) = 0;
};

struct SearchJob {
  std::vector<MachineSettings> machines;  // as Engine::machines takes them
  Count reserved = 0;                     // these two are as in a Machine
  Count sharers = 1;
  /// A shard's trials; empty for all. A shard leaves refinement to the merge.
  TrialFilter share;
  bool refines_share = false;  // as it is all that is wanted, and no shard
  bool periodograms = false;

  SavedStages stages;
  const SavedTrials* saved = nullptr;
  TrialStore* store = nullptr;    // is given only what is new
  std::vector<TrialSink*> sinks;  // are given every result of the scan, saved or new

  Timeline* timeline = nullptr;
  /// Told of the share of this run's work that is done, from 0 to 1. If it throws, the search
  /// stops.
  std::function<void(double)> progress;
};

/// One observation on the engine's back ends. Keeps references to both.
class Pipeline {
 public:
  Pipeline(const Observation& observation, Engine& engine, SearchJob job = {});
  ~Pipeline() { drop_searchers(); }
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// Reads and measures. What does not fit in memory is refused first.
  Residual load();
  /// Finds the bright sources and the interference, in rounds of a few trials. If a source proves
  /// to have been flagged, it loads the data again under other weights.
  DataModel model(Residual& loaded, const SourceFilter& leaves_in = {});
  /// Finds the peaks in what the model leaves. The findings have no candidates yet.
  Findings scan(const Residual& residual, const std::optional<Overview>& overview);
  /// The same for any detectors, whose results go only to the job's sinks.
  void scan_with(const Residual& residual, const Detectors& detectors);
  /// Sifts the peaks, folds the candidates, and gives each its verdict. Then fits the bursts.
  [[nodiscard]] Findings assess(const Residual& residual, Findings findings) const;

 private:
  using Trials = std::map<TrialKey, TrialResult>;

  void drop_searchers();
  [[nodiscard]] bool is_wanted(const TrialKey& key, const Subtraction& subtraction) const;
  [[nodiscard]] TrialQueue queue_for(TrialFilter wanted) const;
  [[nodiscard]] TrialQueue queue_for(const Residual& residual, const Trials& known) const;
  void scan_for_periodograms(const Residual& residual, Trials known);
  /// As part of `work` that is still to be done, as Plan::work counts it.
  void run(TrialJob trials, double work);
  std::vector<TrialResult> run_round(const Residual& residual, const TrialFilter& wanted);
  void take(TrialResult result);

  const Observation& observation_;
  Engine& engine_;
  SearchJob job_;
  std::vector<Machine> machines_;
  // By RoundTrial::residual: those that this run has asked for, and those of earlier runs.
  std::map<Count, Trials> rounds_;
  std::map<Count, Trials> saved_rounds_;
  double total_work_ = 0;
  double done_ = 0;  // share
  std::optional<std::pair<float, TrialKey>> best_;
};

/// All four stages.
Findings search(const Observation& observation, Engine& engine, SearchJob job = {});

}  // namespace pleat
