#pragma once

#include "candidates/refine/fold_jobs.hpp"

namespace pleat {

/// Fills in `refined` for the best settings.refine.candidates, unflagged ones first, and flags or
/// clears them by what their folds show, and puts them in order. The result does not depend on the
/// number of threads. A subtracted source is folded with itself put back. Folds that are not
/// `shown` have no S/N grid, and one Gaussian for a template.
void refine_candidates(Findings& findings, const Residual& residual, const Settings& settings,
                       bool shown = true);

/// If the settings ask, folds the unflagged candidates once more, and more finely. Those of points,
/// and subtracted sources, have their archives already.
void add_archives(Findings& findings, const Residual& residual, const Settings& settings);

/// Folds a source that may lie some way from its fit again and again, until it is in focus. Once
/// will do if it `was_focused` in data that were less clean.
PulseTrain focus_on(PulseTrain train, Count series, const Findings& findings,
                    const Residual& residual, const Settings& settings, bool was_focused);

struct NamedFold {
  double period = 0;  // seconds
  Motion motion;
  bool is_fixed = false;  // as in FitOptions
  ToaRequest toas;
};

/// Throws an InputError if the series cannot be folded so.
void check_named_values(const SeriesHeader& header, const NamedFold& named);

/// For `pleat fold`: the candidate at a named period and motion, and at the DM of series 0 of
/// `findings`, which has no ranges. Its peak is the best boxcar at just those values.
Candidate fold_candidate(const Findings& findings, const NamedFold& named, const Residual& residual,
                         const Settings& settings);

struct SeriesTrain {
  Count series = 0;
  PulseTrain train;  // its width sets the resolution
};

/// Folds at just these values. Each false-alarm chance is that of the choice of phase and width.
std::vector<std::optional<Refinement>> fold_fixed(const Findings& findings,
                                                  std::span<const SeriesTrain> trains,
                                                  const Residual& residual,
                                                  const Settings& settings);

}  // namespace pleat
