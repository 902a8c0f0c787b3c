#pragma once

#include <optional>
#include <string_view>

#include "model/series.hpp"

namespace pleat {

/// From up to three fields between colons or spaces, in the unit of the first. The sign covers them
/// all, and may stand before 00.
std::optional<double> parse_sexagesimal(std::string_view text);

/// From degrees. Empty if it is off the sky, or all zeros, which programs write for "unknown".
std::optional<Position> checked_position(double ra, double dec);

/// Likewise, from sexagesimal hours and degrees.
std::optional<Position> parse_position(std::string_view ra, std::string_view dec);

/// Hours or degrees, which go round at `turn`.
std::string sexagesimal_text(double angle, Count turn);

}  // namespace pleat
