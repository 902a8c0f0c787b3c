#pragma once

#include <set>

#include "candidates/refine/fold_jobs.hpp"
#include "pulses/echoes.hpp"
#include "pulses/true_period.hpp"

// What is done with candidates once they are folded, turn by turn. docs/candidates.md gives the
// rules.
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

/// Gives the candidate at `place` the peak at `ratio` of its frequency: the search's if it has one,
/// or else `refolded`. Later candidates that lie there become its repeats, and their places are
/// returned.
std::vector<Count> change_period(Findings& findings, Count place, pulses::Ratio ratio,
                                 const Peak& refolded);

/// If an earlier source lies where the candidate was `refolded`, at `ratio` of its frequency, makes
/// it that one's harmonic.
bool join_earlier(Findings& findings, Count place, pulses::Ratio ratio, const Refinement& refolded);

/// Takes refined candidates from the best down. One that vanishes without those before it is their
/// echo, and a supposed harmonic that does not is a source of its own.
class EchoSifter {
 public:
  EchoSifter(const Settings& settings, int threads) : settings_(settings), sources_(threads) {}

  void test(std::span<Candidate> candidates, Count place, const PulseView& view) const;
  /// As a source to be taken out of later ones, unless it is a harmonic, an echo or noise.
  void accept(const Candidate& candidate, Count rank, PulseView view);

 private:
  const Settings& settings_;
  pulses::AcceptedSources sources_;
  std::set<Count> clearing_;  // ranks of those whose supposed harmonics can be tested
};

}  // namespace pleat::refine
