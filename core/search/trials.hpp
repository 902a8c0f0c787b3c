#pragma once

#include <compare>
#include <functional>
#include <mutex>
#include <numeric>

#include "plan/observation.hpp"

// A trial is one series, searched under one motion over the ranges of one group. What it gives
// does not depend on which others are searched, in what order, or with how much memory.
namespace pleat {

/// Stays the same when other series fail or are mended.
struct TrialKey {
  Count series = 0;
  Count range = 0;   // the number of the group's first
  Count motion = 0;  // an index

  friend auto operator<=>(const TrialKey&, const TrialKey&) = default;
};

/// Trials count through the motions of each series in turn.
TrialKey key_of(const RangeGroup& group, Count trial);
const RangeGroup& group_of(const Observation& observation, const TrialKey& key);

/// Its peaks and hits have the numbers that their ranges have in the whole search.
struct TrialResult {
  TrialKey key;
  Motion motion;
  std::string failure;  // why the series cannot be searched; else empty
  std::vector<Peak> peaks;
  std::vector<Hit> hits;
  /// They do not depend on the motion. So in a scan, only a series' first trial need have them.
  std::vector<BurstHit> burst_hits;
  std::vector<Periodogram> periodograms;  // for the ranges of the group's plan, when asked for
  std::optional<Condition> condition;
  std::vector<Bounds<double>> found_lines;  // Hz
  // These two are only for a trial that was the best so far, which the best of all always is.
  std::optional<std::vector<OverviewPoint>> overview;
  std::vector<NoisePoint> noise;

  /// Lower is better: by best peak, then by key.
  [[nodiscard]] std::pair<float, TrialKey> standing() const;
};

using TrialFilter = std::function<bool(const TrialKey&)>;
/// If it throws, the search stops.
using FoundTrial = std::function<void(TrialResult)>;

/// Takes each trial's result, one at a time and in no fixed order.
class TrialSink {
 public:
  virtual ~TrialSink() = default;

  virtual void take(const TrialResult& result) = 0;
};

/// Hands out the wanted trials of each group, in order, to any number of threads.
class TrialQueue {
 public:
  /// `takers` share the trials.
  TrialQueue(const Observation& observation, TrialFilter wanted, Count takers);

  [[nodiscard]] Count wanted(Count group) const { return counts_[group]; }
  [[nodiscard]] Count trials() const { return std::reduce(counts_.begin(), counts_.end()); }
  /// Of all that are wanted, as Plan::work counts it.
  [[nodiscard]] double work() const;
  /// Trials of at most `most_series` series. Empty when the group has no more.
  std::vector<Count> take(Count group, Count most_series);
  /// Hands out no more.
  void close();

 private:
  const Observation& observation_;
  TrialFilter wanted_;
  Count takers_;
  std::vector<Count> counts_;  // by group
  std::vector<Count> next_;
  std::mutex mutex_;
};

}  // namespace pleat
