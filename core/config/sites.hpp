#pragma once

#include <string_view>

#include "model/timing_model.hpp"

namespace pleat {

/// From configs/observatories.yaml.
std::optional<Site> site_named(std::string_view name);

/// From a name, from LONGITUDE,LATITUDE[,HEIGHT] or from X,Y,Z. Throws an InputError.
Site parse_site(std::string_view text);

}  // namespace pleat
