#pragma once

#include "formats/common/fits_file.hpp"
#include "formats/series/column_roles.hpp"
#include "formats/series/good_times.hpp"
#include "formats/series/time_grid.hpp"

// What the headers of a mission's FITS file say of the table that is searched.
namespace pleat::mission {

/// All the values of those rows.
std::vector<double> read_rows(const FitsFile& file, const FitsPart& part, std::size_t column,
                              Interval rows);

/// How a column's numbers become times.
struct Clock {
  double unit = 1;  // seconds
  bool is_stated = false;
  // In that unit.
  double zero = 0;
  double tick = 0;       // 0 if it is not stated
  double to_middle = 0;  // from a row's time to the middle of its tick
};

/// `file` is at `part`. A table that states no unit or zero has those of `usual`.
Clock clock_of(const std::string& path, const FitsFile& file, const FitsPart& part,
               ColumnRoles::Column column, const InputOptions& options, const Clock& usual = {});

/// A table's keys, or else those of the primary header.
class Keys {
 public:
  Keys(const std::string& path, const FitsPart& part);

  [[nodiscard]] std::string text(const std::string& key) const;
  /// It may be split into a whole part and a fraction.
  [[nodiscard]] std::optional<double> number(const std::string& key) const;
  /// Fills in the source, the telescope and the frame.
  TimeAxis describe(const Clock& clock, SeriesHeader& header) const;

 private:
  FitsFile primary_;
  FitsFile table_;
};

/// In the unit of the searched table's clock.
struct StatedTimes {
  std::optional<GoodTimes> common;                    // that hold for every chip
  std::vector<std::pair<double, GoodTimes>> by_chip;  // in the order of their tables
};

/// Of events, where each says which chip it fell on.
ColumnRoles::Column chip_column(const FitsPart& part);

StatedTimes read_good_times(const std::string& path, std::span<const FitsPart> parts,
                            const FitsPart& searched, const Clock& clock,
                            const InputOptions& options);

}  // namespace pleat::mission
