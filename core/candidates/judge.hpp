#pragma once

#include "model/findings.hpp"
#include "model/settings.hpp"

namespace pleat {

/// Makes every verdict of a search or a stack. docs/developers/sifting.md gives the rules.
class Judge {
 public:
  /// Keeps references.
  Judge(const Findings& findings, const Settings& settings);

  /// By all that is known of it so far: its peaks, and its fold if it has one. An earlier verdict
  /// has no effect.
  [[nodiscard]] Verdict operator()(const Candidate& candidate) const;
  /// For one whose fold was tried, and gave no fit.
  [[nodiscard]] Verdict without_fit(const Candidate& candidate) const;

 private:
  [[nodiscard]] std::optional<Reason> interference(const Candidate& candidate, bool by_fold) const;

  const Findings& findings_;
  const Settings& settings_;
  std::vector<Bounds<double>> lines_;
  std::vector<std::vector<float>> dms_;  // that were searched, by range
};

}  // namespace pleat
