#pragma once

#include "model/subtraction.hpp"
#include "search/trials.hpp"

namespace pleat {

/// Trials spread evenly over each group's series and motions, a look_stride() apart.
TrialFilter spread_trials(const Observation& observation);

/// The trials that may be the best for a source which that spread found in `series`.
TrialFilter trials_near(const Observation& observation, const PulseTrain& train,
                        const SeriesPeak& seen);

/// Those nearest to any of these DMs, under the motion that is nearest to rest.
TrialFilter trials_at_rest(const Observation& observation, std::span<const double> dms);

}  // namespace pleat
