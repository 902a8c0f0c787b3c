#pragma once

#include <string>
#include <vector>

#include "model/series.hpp"
#include "model/settings.hpp"

namespace pleat {

/// The settings with reach.period raised as far as it must be for the search of so many series to
/// be affordable. Adds to `warnings` if it is. The machine has no say, as shards must agree.
Settings within_reach(Settings settings, const Shape& shape, Count series,
                      std::vector<std::string>& warnings);

}  // namespace pleat
