#pragma once

#include <filesystem>

#include "survey/stack/grid.hpp"

// The grid of an unfinished stack, in the file that docs/developers/stored-formats.md describes.
namespace pleat::stack {

/// Replaces the file at once. The grid has been gathered, and holds the first `epochs`.
void save_sums(Grid& grid, Count epochs, const std::filesystem::path& path);

/// Returns the epochs that the grid then holds: 0 if there is no such file, or it is damaged.
Count restore_sums(Grid& grid, const std::filesystem::path& path);

}  // namespace pleat::stack
