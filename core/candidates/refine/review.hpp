#pragma once

#include <set>

#include "candidates/refine/pulse_view.hpp"

// Which rows are one source's, once they are folded. docs/developers/sifting.md gives the rules.
namespace pleat::refine {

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
