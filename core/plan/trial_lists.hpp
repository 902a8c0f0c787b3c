#pragma once

#include <algorithm>
#include <vector>

#include "model/series.hpp"
#include "model/settings.hpp"

// The DMs and motions to try. `smearing` is what one derived step may cost, in seconds; a
// source is at most half a step from a trial.
namespace pleat {

constexpr Count kMaxDmTrials = 200'000;
constexpr Count kMaxMotions = 1'000'000;

/// Seconds, within the channel in the middle of the band.
double channel_smearing(const Band& band, double dm);

/// What is searched when the user names no DMs.
TrialSpan default_dms(const Band& band, double duration, double reach);

/// Rising. Steps grow once the channels smear more than `smearing`.
std::vector<double> dm_trials(const TrialSpan& span, const Band& band, double smearing);

/// Evenly spaced. Derived ones include 0 if the span does.
std::vector<double> accel_trials(const TrialSpan& span, double duration, double smearing);

/// Likewise.
std::vector<double> jerk_trials(const TrialSpan& span, double duration, double smearing);

/// All that the settings ask for: orbits, or else each acceleration with each jerk.
std::vector<Motion> motion_trials(const Settings& settings, double duration, double smearing);

/// Seconds that a derived step in DM or motion may smear a pulse by, for bins of `resolution`.
inline double step_smearing(const Settings& settings, double resolution, double tsamp) {
  return std::max(settings.step_smearing * resolution, tsamp);
}

}  // namespace pleat
