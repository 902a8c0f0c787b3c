#pragma once

#include "formats/opened.hpp"

namespace pleat {

/// A text or CSV table of values, or of times and values. docs/developers/readers.md gives the
/// rules.
OpenedSeries open_table(const std::string& path, const InputOptions& options);

}  // namespace pleat
