#pragma once

#include "base/files/text_lines.hpp"
#include "formats/opened.hpp"
#include "formats/series/column_roles.hpp"

namespace pleat::table {

/// Which columns of a text table hold what.
struct Layout {
  char separator = ' ';
  std::size_t columns = 0;
  Count first_row = 0;             // the number of its line
  std::string heading;             // the line that names the columns
  std::vector<std::string> names;  // in lower case; empty if there is no heading
  ColumnRoles roles;
  bool names_times = false;
  bool is_lone_column = false;      // of no stated meaning: either samples or times of arrival
  std::optional<double> time_unit;  // seconds; as the file states it, unless the user has
  std::string doubtful_title;       // a line above the first row that starts with a number
};

/// From the lines up to the first row of numbers, which is not before line `earliest`. Throws an
/// InputError that names the file.
Layout read_layout(const std::string& path, const InputOptions& options, Count earliest = 1);

/// QDP starts its comments with '!'.
std::string_view without_remark(std::string_view line);

}  // namespace pleat::table
