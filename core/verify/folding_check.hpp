#pragma once

#include "backend/dedisperser.hpp"
#include "verify/validation.hpp"

namespace pleat {

/// Folds these sums at made-up periods, and compares the cubes and their traces with plain loops
/// over `rows`, which are the same sums as the back end gave them.
void validate_folds(Dedisperser& dedisperser, const SubbandSums& request,
                    std::span<const float> rows, Validation& validation);

}  // namespace pleat
