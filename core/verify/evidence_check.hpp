#pragma once

#include "verify/validation.hpp"

namespace pleat {

/// Adds a series' evidence to a small grid, as a stack would, and compares every sum. `expected`
/// has the reference's periodograms for the plan, which is of the FFA.
void validate_evidence(Backend& backend, const Plan& plan, std::span<const float> samples,
                       const SampleScale& scale, const SeriesResult& expected,
                       Validation& validation);

}  // namespace pleat
