#pragma once

#include <filesystem>

#include "search/driver.hpp"
#include "search/sources/inputs.hpp"

namespace pleat {

/// Searches each epoch into one grid, and then folds the best of its peaks in each.
/// docs/stacking.md gives the method. What is decided about each epoch waits in a nameless file in
/// `folder`.
Findings stack_epochs(const std::vector<InputFiles>& inputs, const Settings& settings,
                      Engine& engine, const SearchJob& job, const std::filesystem::path& folder);

}  // namespace pleat
