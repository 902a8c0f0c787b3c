#pragma once

#include <optional>
#include <vector>

#include "clean/spectra/lost_samples.hpp"
#include "model/cleaning.hpp"
#include "model/spectra.hpp"

// What must be known before the data are measured comes from a probe: a few short stretches, spread
// evenly through the observation.
namespace pleat {

/// Absent where runs say nothing, as in data without noise.
std::optional<LossRule> learn_loss_rule(const SpectrumSource& source, int threads = 1);

/// Floats are brought to a size whose squares single precision can sum. If the search `mends`, they
/// also lose a large offset, and lost samples are looked for.
Reading choose_reading(const SpectrumSource& source, bool mends);

}  // namespace pleat
