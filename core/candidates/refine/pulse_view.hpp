#pragma once

#include "candidates/refine/fold_jobs.hpp"
#include "pulses/echoes.hpp"
#include "pulses/true_period.hpp"

namespace pleat::refine {

/// A candidate's pulses in the trace of its fold.
struct PulseView {
  /// Takes the job's trace, and lists the pulses in its fit.
  PulseView(FoldJob& job, const Findings& findings);

  pulses::TracedSource traced;
  pulses::PulseMeter meter;

  /// The period that explains its pulses best, unless that is its own. It is sought only once.
  const std::optional<pulses::OtherPeriod>& other_period();
  /// Whether most of it is left without the other's pulses.
  [[nodiscard]] bool survives(const PulseView& other) const;

 private:
  std::optional<pulses::PeriodHints> hints_;  // until then
  std::optional<pulses::OtherPeriod> other_period_;
};

}  // namespace pleat::refine
