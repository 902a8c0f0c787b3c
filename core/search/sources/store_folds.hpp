#pragma once

#include "backend/dedisperser.hpp"
#include "candidates/refine/fold_source.hpp"

namespace pleat {

/// Cleaned spectra where the back end keeps them.
struct SpectraStore {
  Dedisperser& dedisperser;
  StoreLayout layout;
  double most_dm = 0;                         // whose sweep the narrowest window holds
  Count block = 1;                            // samples in a flagging block
  std::shared_ptr<const KnownDelays> delays;  // at the DM of a source that is to be modelled
};

/// Folds from the store, without `subtraction`. The back end sums the channels into sub-bands and
/// steps, and the host bins those.
std::unique_ptr<FoldSource> store_folds(SpectraStore store, Subtraction subtraction);

}  // namespace pleat
