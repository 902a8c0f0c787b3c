#pragma once

#include "run/stored_search.hpp"

namespace pleat {

/// Scans each epoch into one grid, folds the best of its peaks in each, and publishes the results.
/// Saves work as it goes. docs/developers/stacking.md gives the method.
Findings stack_into(const std::string& folder, const std::vector<InputFiles>& inputs,
                    const StoredSearch& request, Engine& engine);

}  // namespace pleat
