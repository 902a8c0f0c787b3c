#pragma once

#include "base/timeline.hpp"
#include "candidates/refine/fold_source.hpp"
#include "candidates/refine/pulse_fit.hpp"
#include "model/findings.hpp"

namespace pleat {

struct FoldInput {
  std::unique_ptr<FoldSource> source;
  int threads = 1;
  Timeline* timeline = nullptr;
  /// The same data as they were before that candidate was subtracted.
  std::function<std::unique_ptr<FoldSource>(const Candidate&)> before;
  bool is_shown = true;  // or else the folds only serve a decision
};

namespace refine {

/// One fold, and its fit.
struct FoldJob {
  Count series = 0;
  FoldPlan plan;
  FitOptions options;
  std::optional<PulseFit> fit;
  pulses::Trace trace;  // if the plan keeps it
  // As in its cube.
  double skew = 0;
  Count fitting_events = 0;

  /// It takes two turns to measure a period.
  [[nodiscard]] bool can_fold() const { return plan.subints() >= 2; }
};

/// Plans folds of one source of data, and runs them. Keeps references.
class Folder {
 public:
  /// `lines` are in Hz, and were filtered out of the search.
  Folder(const Findings& findings, FoldSource& source, std::vector<Bounds<double>> lines,
         const Settings& settings, int threads)
      : findings_(findings),
        source_(source),
        lines_(std::move(lines)),
        settings_(settings),
        threads_(threads) {}

  [[nodiscard]] FoldJob plan(Count series, const Guess& guess, FitOptions options) const;
  void run(std::span<FoldJob> jobs) const;

 private:
  const Findings& findings_;
  FoldSource& source_;
  std::vector<Bounds<double>> lines_;
  const Settings& settings_;
  int threads_;
};

Guess guess_from(const Refinement& refined);

}  // namespace refine
}  // namespace pleat
