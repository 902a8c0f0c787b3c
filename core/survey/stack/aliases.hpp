#pragma once

#include "survey/stack/epoch.hpp"

namespace pleat::stack {

/// Seconds: a candidate's period in one epoch.
using PeriodIn = std::function<double(const Epoch&, const Candidate&)>;

/// Flags the candidates, best first, that fade when the better ones are subtracted from the epochs
/// that are points.
void flag_aliases(std::span<Candidate> candidates, std::span<const Epoch> epochs,
                  const PeriodIn& period_in);

}  // namespace pleat::stack
