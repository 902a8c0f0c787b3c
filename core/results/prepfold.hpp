#pragma once

#include <filesystem>

#include "model/findings.hpp"

namespace pleat {

/// A shell command, without a line end, that folds findings.candidates[index] in PRESTO. `folder`
/// holds the results. For what prepfold would misread it is a comment, which says so and gives the
/// options.
std::string prepfold_command(const Findings& findings, Count index,
                             const std::filesystem::path& folder = {});

/// A line for each candidate.
std::string prepfold_commands(const Findings& findings, const std::filesystem::path& folder = {});

}  // namespace pleat
