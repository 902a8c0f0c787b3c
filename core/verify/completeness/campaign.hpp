#pragma once

#include "search/pipeline.hpp"
#include "verify/completeness/map_point.hpp"

namespace pleat::completeness {

/// Adds pulsars of many kinds to an observation, round after round, and searches it as it would be
/// searched. docs/developers/completeness.md gives the method. Without `rounds`, their number suits
/// the data.
std::vector<MapPoint> measure(const Observation& observation, Engine& engine, const SearchJob& job,
                              std::optional<Count> rounds);

}  // namespace pleat::completeness
