#pragma once

#include "model/findings.hpp"

namespace pleat {

std::string candidates_csv(const Findings& findings);
std::string bursts_csv(const Findings& findings);

/// A path as one CSV field that names the same file, and that no spreadsheet takes for a formula.
std::string csv_path(std::string_view path);

}  // namespace pleat
