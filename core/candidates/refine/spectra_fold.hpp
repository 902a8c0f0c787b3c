#pragma once

#include <functional>

#include "candidates/refine/cube.hpp"
#include "model/cleaning.hpp"
#include "model/settings.hpp"
#include "model/spectra.hpp"

namespace pleat::refine {

/// Leaves out the end of the data, where the lowest channel has run out.
FoldPlan plan_spectra_fold(const Guess& guess, const SpectraHeader& header, Count subints,
                           std::shared_ptr<const KnownDelays> delays = {});

/// Cleans, dedisperses and folds, and calls use(index, cube) for each plan, from several threads.
/// The spectra are read once, or more often if the cubes do not all fit in memory.
void fold_spectra(const SpectrumSource& source, const Cleaning& cleaning,
                  std::span<const FoldPlan> plans, const Settings& settings, int threads,
                  const std::function<void(Count, Cube&)>& use);

}  // namespace pleat::refine
