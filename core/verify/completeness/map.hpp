#pragma once

#include <span>

#include "model/findings.hpp"
#include "verify/completeness/map_point.hpp"

namespace pleat::completeness {

struct Map {
  std::string file;
  std::vector<MapPoint> cells;
  /// The flux density, in mJy, of a mean signal of one standard deviation of a sample. Absent
  /// without the system's equivalent flux density.
  std::optional<double> flux_unit;
  std::vector<SkippedInput> skipped;
};

/// By the radiometer equation, for two polarisations. `sefd` is in Jy. Throws an InputError if the
/// header has no band.
double flux_unit_of(const SeriesHeader& header, double sefd);

/// Each column's name and value, as in completeness.csv.
std::vector<std::pair<const char*, double>> columns_of(const Map& map, const MapPoint& cell);
std::string map_csv(const Map& map);
std::string map_html(const Map& map);

}  // namespace pleat::completeness
