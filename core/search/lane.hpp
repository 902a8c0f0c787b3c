#pragma once

#include <atomic>

#include "search/budget.hpp"
#include "search/sentinels.hpp"
#include "search/spot_check.hpp"
#include "search/trials.hpp"

namespace pleat {

/// What lanes are asked for, and whom they tell.
struct TrialJob {
  Residual residual;
  TrialQueue& queue;
  Detectors detectors;
  FoundTrial found;
  bool is_round = false;  // so its series are too few to be worth sentinels
  /// Told of each further piece of work, as Plan::work counts it. May be empty.
  std::function<void(double)> progress;
};

/// Hands the groups out to one back end's lanes. A long one goes to several, which then share its
/// trials, so that one lane's waits for the host do not leave the device idle at the end.
class GroupRota {
 public:
  GroupRota(const Observation& observation, const TrialQueue& queue, Count lanes);

  [[nodiscard]] Count lanes() const { return lanes_; }
  /// Empty once all are handed out.
  std::optional<Count> take();
  Sentinels::Measured& sentinels(Count group) { return sentinels_[group]; }

 private:
  Count lanes_;
  std::vector<Count> turns_;  // groups
  std::atomic<Count> next_ = 0;
  std::vector<Sentinels::Measured> sentinels_;  // by group
};

/// Searches one group after another on a back end. It keeps its last searchers, for series of the
/// same shape in a later run.
class Lane {
 public:
  Lane(Backend& backend, Backend* checker) : backend_(backend), spot_check_(backend, checker) {}
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  /// That machine of the residual has its back end.
  void run(const TrialJob& job, Count machine, GroupRota& rota);
  void drop_searchers() {
    prepared_.clear();
    burst_finder_.reset();
  }

 private:
  /// All that a searcher depends on.
  struct PlanKey {
    MethodSettings settings;
    MachineSettings machine;
    Shape shape;
    std::vector<Range> ranges;
    Count series;
    bool periodograms, envelopes, from_bank, at_rest, timed, watched;

    friend bool operator==(const PlanKey&, const PlanKey&) = default;
  };
  struct Prepared {
    PlanKey key;
    Plan plan;
    std::unique_ptr<Searcher> searcher;
  };

  const Prepared& prepare(std::size_t detector, SearcherBudget budget);
  BurstFinder& burst_finder(const Machine& machine);

  Backend& backend_;
  SpotCheck spot_check_;
  std::function<void(double)> progress_;             // of the group under way, in trials
  std::vector<std::unique_ptr<Prepared>> prepared_;  // by detector
  std::unique_ptr<BurstFinder> burst_finder_;
  std::pair<OpenclSettings, Timeline*> finder_setup_;
};

}  // namespace pleat
