#pragma once

#include <optional>

#include "candidates/bursts/matched_filter.hpp"
#include "model/burst.hpp"

namespace pleat::bursts {

struct BurstFit {
  Burst burst;  // with no series, verdict or source yet
  SweptPulse pulse;
  /// A cutout at its own DM and resolution would show more.
  bool is_out_of_focus = false;
};

/// Fits a pulse that lies near `guess`, whose rows are not used. The DM of one row is held fixed.
/// Absent if nothing there reaches `least_snr` and stands above both its sides.
std::optional<BurstFit> fit_burst(const Cutout& cutout, SweptPulse guess, double least_snr);

}  // namespace pleat::bursts
