#pragma once

#include <set>

#include "residual/residual.hpp"
#include "search/trials.hpp"

namespace pleat {

/// Gathers the results of trials. The order in which they come has no effect.
class PeakCollector : public TrialSink {
 public:
  /// Keeps a reference.
  explicit PeakCollector(const Observation& observation);

  /// A failure is logged, and takes the whole series out.
  void take(const TrialResult& result) override;
  /// With no candidates yet. Throws the first failure if every series failed, unless these are only
  /// a shard's trials.
  Findings findings(bool is_shard);

 private:
  const Observation& observation_;
  std::map<Count, std::string> failures_;       // by series
  std::set<std::pair<Count, Count>> searched_;  // series, and the first range of a group
  std::vector<TrialResult> results_;            // that found something
  std::vector<BurstHit> burst_hits_;
  std::optional<std::pair<float, TrialKey>> best_;  // of those that have an overview
  Overview overview_;
  std::map<std::pair<Count, Count>, Condition> conditions_;  // by series and range
  std::vector<Bounds<double>> found_lines_;
};

/// The observation's headers, with nothing found.
Findings empty_findings(const Observation& observation);

/// Adds what a filterbank's weights and the subtraction left out.
void describe_cleaning(const Residual& residual, Findings& findings);

}  // namespace pleat
