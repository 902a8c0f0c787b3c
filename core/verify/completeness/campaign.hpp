#pragma once

#include "search/driver.hpp"
#include "verify/completeness/cell.hpp"

namespace pleat::completeness {

/// Adds pulsars of many kinds to an observation, round after round, and searches it as it would be
/// searched. docs/completeness.md gives the method. Without `rounds`, their number suits the data.
std::vector<Cell> measure(const Observation& observation, Engine& engine, const SearchJob& job,
                          std::optional<Count> rounds);

}  // namespace pleat::completeness
