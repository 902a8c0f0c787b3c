#pragma once

#include "model/candidate.hpp"

namespace pleat::stack {

/// One candidate's exact folds, epoch by epoch.
class Tally {
 public:
  /// With none, the epoch had nothing to fold, and does not count.
  void add(const std::optional<Refinement>& fold);

  /// Gives the candidate its S/N, its width and its folds. Its false-alarm chance is left to the
  /// caller.
  void describe(Candidate& candidate, double dm) const;

 private:
  std::vector<float> snrs_;
  std::vector<float> profiles_;  // each with its best pulse in the middle
  std::vector<float> models_;
  Count counted_ = 0;
  double sum_ = 0;  // of the evidence
  double best_ = 0;
  double log_ducys_ = 0;  // weighted by it
};

}  // namespace pleat::stack
