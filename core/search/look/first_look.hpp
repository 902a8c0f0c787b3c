#pragma once

#include "search/pipeline.hpp"

// Before the scan, a few of its trials show what is bright. docs/developers/subtraction.md has the
// method.
namespace pleat {

/// Searches those trials of a residual. Returns all that it has searched of that one, best first.
using RoundRunner = std::function<std::vector<TrialResult>(const Residual&, const TrialFilter&)>;

using Reloader = std::function<void(Cleaning)>;

/// The sources that it `leaves_in` are modelled only to shield them from what is done to
/// interference. If a source proves to have been flagged, `reload` must put those weights in
/// `loaded`.
DataModel take_first_look(const Residual& loaded, const RoundRunner& run,
                          const SourceFilter& leaves_in, const Reloader& reload);

/// Adds the host memory that it takes besides its trials and its folds.
void lease_first_look(const Observation& observation, Ledger& ledger);

}  // namespace pleat
