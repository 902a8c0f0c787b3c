#pragma once

#include "clean/spectra/off_pulse.hpp"
#include "model/cleaning.hpp"
#include "model/settings.hpp"
#include "model/spectra.hpp"

namespace pleat {

/// Spectra in a block. `mask` may be null.
Count choose_block(const SpectraHeader& header, const CleanSettings& settings, const Mask* mask);

/// What becomes of outliers that most of the band shares. A bright pulse is one, so a search that
/// can tell sources from interference spares them.
enum class Broadband { flagged, spared };

/// Flags cells, flattens the band and, if the search `mends`, follows the gain. Throws an
/// InputError if that leaves nothing to search. With `off_pulse`, a channel is given back those
/// outliers that are shown to keep to the pulses.
Cleaning decide_cleaning(const SpectraHeader& header, Count block,
                         std::span<const CellStatistics> cells, const CleanSettings& settings,
                         const Mask* mask, int threads, bool mends = false,
                         Broadband broadband = Broadband::flagged,
                         const OffPulse* off_pulse = nullptr);

}  // namespace pleat
