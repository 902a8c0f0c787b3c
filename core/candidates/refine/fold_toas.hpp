#pragma once

#include "candidates/refine/aligned_fold.hpp"
#include "model/follow_up.hpp"

namespace pleat::refine {

/// Moves a time in the top channel to the frequency that lags that by `lag` seconds for each
/// pc/cm^3. At the middle of the signal, it does not depend on the DM that was taken.
Toa at_lag(double time, double lag, const AlignedFold& fold, const PulseModel& model);

/// One for each of equal runs of the sub-integrations that have data, or as many as there are of
/// those. `plane` is by time, and `lag` as above.
std::vector<Toa> time_parts(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                            std::span<const double> weights, double lag, const ToaRequest& request);

}  // namespace pleat::refine
