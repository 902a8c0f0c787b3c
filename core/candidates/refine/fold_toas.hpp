#pragma once

#include "candidates/refine/aligned_fold.hpp"
#include "model/follow_up.hpp"

namespace pleat::refine {

/// Of a peak at `phase`, in the turn nearest the middle of the data. It is at the frequency that
/// lags the top channel by `lag` seconds for each pc/cm^3. If that is the middle of the signal, the
/// time does not depend on the DM that was taken.
Toa reference_of(double phase, double lag, const AlignedFold& fold, const PulseModel& model);

/// One for each of equal runs of the sub-integrations that have data, or as many as there are of
/// those. `plane` is by time, and `lag` as above.
std::vector<Toa> time_parts(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                            std::span<const double> weights, double lag, const ToaRequest& request);

}  // namespace pleat::refine
