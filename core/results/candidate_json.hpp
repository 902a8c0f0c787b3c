#pragma once

#include <nlohmann/json.hpp>

#include "model/findings.hpp"

namespace pleat {

/// The columns of candidates.csv for one of the findings' candidates. Those that come of refinement
/// are in an object of their own, "refined", without that prefix. What is absent is null or NaN.
nlohmann::ordered_json candidate_json(const Findings& findings, const Candidate& candidate);

nlohmann::ordered_json burst_json(const Findings& findings, const Burst& burst);

}  // namespace pleat
