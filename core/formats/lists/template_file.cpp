#include "formats/lists/template_file.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/text.hpp"
#include "formats/common/fits_file.hpp"
#include "formats/series/table_cells.hpp"

namespace pleat {

std::vector<double> read_template_file(const std::string& path) {
  constexpr Bounds<std::size_t> kValues{8, 1 << 16};
  constexpr double kUnevenness = 0.25;  // of a step; phases may be rounded
  if (is_fits(InputFile(path)))
    throw InputError("{}: a template is text; PSRCHIVE's `pdv -FTpt` prints an archive so", path);

  TextLines lines(path);
  std::vector<double> values;
  std::vector<double> places;
  std::optional<char> separator;
  Cells cells;
  std::size_t columns = 0;
  while (const auto line = lines.next()) {
    if (table::is_blank_row(*line)) continue;
    if (!separator) separator = table::separator_of_row(*line);
    if (!separator && parse_number(split(trim(*line), " \t,;").front()))
      lines.refuse("starts as a row of numbers, but has text in it");
    if (!separator) continue;
    split_cells(*line, *separator, cells);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (values.empty()) columns = cells.size();
    if (cells.empty() || cells.size() != columns)
      lines.refuse("has not as many values as the rows before it");
    const auto number = [&](std::string_view cell) {
      const double value = table::cell_value(cell, *separator).value_or(NAN);
      if (!(std::abs(value) < 1e30)) lines.refuse(fmt::format("'{:.40}' is not a number", cell));
      return value;
    };
    values.push_back(number(cells.back()));
    if (columns > 1) places.push_back(number(cells[columns - 2]));
    if (values.size() > kValues.max) lines.refuse("this is too long for a template");
  }
  if (values.size() < kValues.min) {
    throw InputError("{}: has {} rows of numbers, and a template needs {}, with a bin in each",
                     path, values.size(), kValues.min);
  }
  for (std::size_t i = 1; i < places.size(); ++i) {
    const double step = (places.back() - places.front()) / static_cast<double>(places.size() - 1);
    if (!(std::abs(places[i] - places[0] - static_cast<double>(i) * step) < kUnevenness * step)) {
      throw InputError(
          "{}: is not one profile: the column before the last must be bins or phases that rise "
          "evenly",
          path);
    }
  }
  if (std::ranges::is_sorted(values))
    throw InputError("{}: has no peak to time: its last column is flat, or only rises", path);
  return values;
}

}  // namespace pleat
