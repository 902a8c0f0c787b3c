#pragma once

#include "candidates/refine/pulse_fit.hpp"
#include "model/findings.hpp"
#include "residual/residual.hpp"

namespace pleat::refine {

constexpr int kMostFocusings = 4;  // folds of one source, each at the last one's fit

/// One fold, and its fit.
struct FoldJob {
  Count series = 0;
  FoldPlan plan;
  FitOptions options;
  std::optional<PulseFit> fit;
  pulses::Trace trace;  // if the plan keeps it
  double skew = 0;      // as in its cube

  /// It takes two turns to measure a period.
  [[nodiscard]] bool can_fold() const { return plan.subints() >= 2; }
};

/// Plans folds of one residual, and fits them. Keeps references.
class FoldFitter {
 public:
  FoldFitter(const Findings& findings, const Residual& residual, const Settings& settings)
      : findings_(findings), residual_(residual), settings_(settings) {}

  [[nodiscard]] FoldJob plan(Count series, const Guess& guess, FitOptions options) const;
  void run(std::span<FoldJob> jobs) const;
  /// Folds at just these values, for arrival times. There are fewer than asked if the turns are.
  [[nodiscard]] std::vector<Toa> time(Count series, const Guess& guess,
                                      const ToaRequest& request) const;
  /// Gives refined candidates their archives.
  void archive(std::span<Candidate* const> candidates) const;

 private:
  /// At the values that were fitted.
  void refold(std::span<FoldJob> jobs, bool (*is_wanted)(const FoldJob&), Count subbands) const;
  void fold_and_fit(std::span<FoldJob> jobs, Count subbands) const;

  const Findings& findings_;
  const Residual& residual_;
  const Settings& settings_;
};

Guess guess_from(const Refinement& refined);

}  // namespace pleat::refine
