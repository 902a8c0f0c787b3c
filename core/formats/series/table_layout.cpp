#include "formats/series/table_layout.hpp"

#include <deque>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/ecsv.hpp"
#include "formats/series/table_cells.hpp"
#include "formats/series/time_names.hpp"

namespace pleat::table {
namespace {

constexpr std::size_t kHeadingReach = 16;  // lines above the first row

using Names = std::vector<std::string>;

/// As East Asian keyboards type them.
std::string with_narrow_brackets(std::string text) {
  for (const auto& [wide, narrow] : {std::pair("（", "("), {"）", ")"}, {"［", "["}, {"］", "]"}})
    text = replace_all(text, wide, narrow);
  return text;
}

/// Between spaces, a unit in brackets or after a slash stays with its name.
Names heading_cells(std::string_view typed, char separator) {
  const std::string text = with_narrow_brackets(std::string(typed));
  const std::string_view line = separator == '\t' ? text : trim(text);
  Cells cells;
  if (separator == ' ' && line.size() > 1 && line.starts_with('|') && line.ends_with('|')) {
    split_cells(line.substr(1, line.size() - 2), '|', cells);  // as in an IPAC table
    return {cells.begin(), cells.end()};
  }
  split_cells(line, separator, cells);
  Names names;
  bool is_open = false;
  for (const std::string_view cell : cells) {
    const bool joins = separator == ' ' && !names.empty() && names[0].find_first_of("([") != 0 &&
                       (cell.find_first_of("([/") == 0 || names.back().ends_with('/'));
    if (is_open || joins) {
      (names.back() += ' ') += cell;
    } else {
      names.emplace_back(cell);
    }
    const std::size_t last = names.back().find_last_of("([)]");
    is_open = separator == ' ' && last != std::string::npos &&
              (names.back()[last] == '(' || names.back()[last] == '[');
  }
  return names;
}

/// The second line of an IPAC table's heading, in which "d" stands for double.
bool is_ipac_types(std::string_view line) {
  const auto is_type = [](const std::string& cell) {
    const std::string name = ' ' + lowercase(cell);
    return name.size() > 1 &&
           std::string_view(" double float real integer long char date").find(name) !=
               std::string_view::npos;
  };
  return trim(line).starts_with('|') && std::ranges::all_of(heading_cells(line, ' '), is_type);
}

class LayoutReader {
 public:
  LayoutReader(const std::string& path, const InputOptions& options)
      : path_(path), options_(options) {}

  Layout read(Count earliest) && {
    find_first_row(earliest);
    find_heading();
    choose_columns();
    const ColumnRoles& roles = layout_.roles;
    if (const auto time = layout_.is_lone_column ? roles.value : roles.time) {
      layout_.time_unit = options_.time_unit       ? options_.time_unit
                          : layout_.is_lone_column ? remarked_.seconds
                                                   : stated_unit(*time);
      if (!layout_.time_unit && roles.is_mission) layout_.time_unit = kSecondsInDay;
    }
    return std::move(layout_);
  }

 private:
  void find_first_row(Count earliest) {
    TextLines lines(path_);
    bool is_ipac = false;
    while (const auto whole = lines.next()) {
      const std::string_view line = without_remark(*whole);
      const bool blank = is_blank_row(line);
      const bool may_be_row =
          !blank && lines.number() >= earliest && !(is_ipac && trim(line).starts_with('|'));
      if (const auto separator = may_be_row ? separator_of_row(line) : std::nullopt)
        return take_row(line, *separator, lines.number());

      const std::size_t digit = line.find_first_of("0123456789");
      if (digit < line.size() && digit == line.find_first_not_of(" \t\"+-."))
        layout_.doubtful_title = line;
      if (!is_ipac && !above_.empty() && trim(above_.front()).starts_with('|') &&
          is_ipac_types(line)) {
        is_ipac = true;
        continue;
      }
      if (take_qdp_command(line)) continue;
      const std::string_view text = !blank                        ? line
                                    : line.size() < whole->size() ? whole->substr(line.size() + 1)
                                                                  : lines.comment();
      if (trim(text).empty()) continue;
      if (StatedUnit unit = unit_in_remark(text); unit.seconds) remarked_ = std::move(unit);
      above_.emplace_front(text);
      if (above_.size() > kHeadingReach) above_.pop_back();
    }
    throw InputError("{}: no line is a row of numbers{}. Times must be numbers", path_,
                     above_.empty() ? "" : fmt::format("; the last is '{:.60}'", above_.front()));
  }

  void take_row(std::string_view line, char separator, Count number) {
    Cells cells;
    split_cells(line, separator, cells);
    layout_.separator = separator;
    layout_.columns = cells.size();
    layout_.first_row = number;
    // R names the rows from "1", and quotes nothing else that is a number.
    const bool is_quoted = line.starts_with('"') && !trim(line).ends_with('"');
    counts_rows_ = cells.size() > 1 && (cells[0] == "1" || is_quoted);
    if (counts_rows_ && is_quoted && (cells[0] == "1" || !cell_value(cells[0], separator)))
      first_ = 1;
  }

  /// "READ SERR 1 2" gives the first two quantities a column of errors each, and TERR two.
  bool take_qdp_command(std::string_view line) {
    const std::string text = lowercase(std::string(line));
    Cells words;
    split_cells(text, ' ', words);
    if (words.size() < 2 || words[0] != "read") return false;
    std::size_t errors = 0;
    for (const std::string_view word : words) {
      if (word.starts_with('s')) errors = 1;
      if (word.starts_with('t')) errors = 2;
      if (word == "1") time_errors_ = errors;
    }
    return true;
  }

  /// The nearest line that names the times, or else the nearest with a name for each column. A row
  /// of units may lie under it.
  void find_heading() {
    std::vector<std::pair<const std::string*, Names>> fitting;  // nearest first
    for (const std::string& line : above_) {
      Names names = heading_cells(line, layout_.separator);
      // R gives its column of row names no heading.
      if (counts_rows_ && names.size() + 1 == layout_.columns && &line == &above_.front() &&
          (first_ > 0 || (names.size() > 1 && std::ranges::any_of(names, names_times))))
        names.emplace(names.begin());
      if (names.size() == layout_.columns) fitting.emplace_back(&line, std::move(names));
    }
    if (fitting.empty()) return;
    const auto has_times = [](const auto& own) {
      return std::ranges::any_of(own.second, names_times);
    };
    auto heading = std::ranges::find_if(fitting, has_times);
    if (heading == fitting.end()) heading = fitting.begin();
    const auto is_unit = [](const std::string& cell) { return seconds_in(cell).has_value(); };
    if (heading + 1 != fitting.end() && std::ranges::any_of(heading->second, is_unit) &&
        (has_times(heading[1]) || !has_times(*heading)))
      ++heading;

    layout_.heading = *heading->first;
    typed_names_ = heading->second;
    for (const std::string& name : typed_names_) layout_.names.push_back(lowercase(name));
    layout_.roles.time = first_column(typed_names_, names_times);
    // pandas numbers the rows in a first column with no name.
    if (layout_.columns > 1 && typed_names_[0].empty()) first_ = 1;
    if (const auto line = std::ranges::find(above_, layout_.heading); line != above_.begin())
      units_ = heading_cells(line[-1], layout_.separator);
    // A first row with a spoilt cell is no row of units. 1 is the unit of a ratio.
    const auto is_value = [](const std::string& cell) {
      return parse_number(cell).value_or(1) != 1;
    };
    if (std::ranges::any_of(units_, is_value)) units_.clear();
  }

  /// The columns' names without their units, and with _ between their words.
  [[nodiscard]] Names stems() const {
    Names all(layout_.columns);
    for (std::size_t index = 0; index < layout_.names.size(); ++index) {
      const std::string_view name = layout_.names[index];
      all[index] = trim(name.substr(0, name.find_first_of("([")));
      std::ranges::replace(all[index], ' ', '_');
    }
    return all;
  }

  void choose_columns() {
    const Names names = stems();
    ColumnRoles::Column time = layout_.roles.time;
    layout_.names_times = time.has_value();
    const bool several = layout_.columns - first_ > 1;
    const bool are_events =
        several ? options_.column.empty() &&
                      (names_photons(names) || options_.energy || !options_.weights.empty()) &&
                      !usual_values(names)
                : time.has_value();
    if (are_events) {
      layout_.roles = column_roles(path_, names, time.value_or(first_), std::nullopt, options_);
      return;
    }
    layout_.is_lone_column = !several;
    if (options_.tsamp && several && (time || options_.column.empty())) {
      throw InputError(
          "{}: --tsamp is for tables without times. Leave it out, or give --column if no column "
          "holds times. Commas separate cells, so decimals need a point",
          path_);
    }
    if (!options_.tsamp && several && !time) time = first_;
    const std::size_t next = time.value_or(layout_.columns) + 1 + time_errors_;
    std::size_t value = usual_values(names).value_or(next < layout_.columns ? next : first_);
    if (!options_.column.empty()) {
      const auto typed = std::ranges::find(layout_.names, lowercase(options_.column));
      value = typed != layout_.names.end() ? typed - layout_.names.begin()
                                           : column_named(path_, names, options_.column);
    }
    if (time == value) {
      throw InputError("{}: column '{}' holds the times; give --tsamp if it holds values", path_,
                       options_.column);
    }
    ColumnRoles& roles = layout_.roles = column_roles(path_, names, time, value, options_);
    roles.guesses_error = time && time < value && value + 1 < layout_.columns && !roles.error &&
                          !roles.exposure && !roles.is_mission;
    if (roles.guesses_error) roles.error = value + 1;
  }

  [[nodiscard]] std::optional<double> stated_unit(std::size_t column) const {
    std::vector<StatedUnit> units;
    if (!typed_names_.empty()) {
      units.push_back(unit_in_name(typed_names_[column]));
      if (const auto given = ecsv_units(path_); given.contains(layout_.names[column]))
        units.push_back(unit_in_cell(given.at(layout_.names[column])));
    }
    // Between spaces, the columns that have no unit leave no mark.
    if (column < units_.size() && (units_.size() == layout_.columns || seconds_in(units_[column])))
      units.push_back(unit_in_cell(units_[column]));
    std::erase_if(units, [](const StatedUnit& unit) { return unit.text.empty(); });
    if (units.empty()) return remarked_.seconds;
    for (const StatedUnit& unit : units) {
      if (!unit.seconds) {
        throw InputError(
            "{}: the unit of the times, '{:.60}', is not one that pleat is sure of; give "
            "--time-unit",
            path_, unit.text);
      }
      if (unit.seconds != units[0].seconds) {
        throw InputError(
            "{}: the unit of the times is given as both '{:.60}' and '{:.60}'; give --time-unit",
            path_, units[0].text, unit.text);
      }
    }
    return units[0].seconds;
  }

  const std::string& path_;
  const InputOptions& options_;
  Layout layout_;
  std::deque<std::string> above_;  // the first row; nearest first
  Names typed_names_;
  Names units_;  // the cells of the line under the heading
  StatedUnit remarked_;
  bool counts_rows_ = false;     // whether the first column may
  std::size_t first_ = 0;        // column that holds data
  std::size_t time_errors_ = 0;  // columns
};

}  // namespace

Layout read_layout(const std::string& path, const InputOptions& options, Count earliest) {
  return LayoutReader(path, options).read(earliest);
}

std::string_view without_remark(std::string_view line) {
  const std::size_t mark = line.find('!');
  const bool is_remark = mark != std::string_view::npos &&
                         (mark == 0 || line[mark - 1] == ' ' || line[mark - 1] == '\t');
  return is_remark ? line.substr(0, mark) : line;
}

}  // namespace pleat::table
