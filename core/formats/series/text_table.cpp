#include "formats/series/text_table.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/series/event_list.hpp"
#include "formats/series/light_curve.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/table_cells.hpp"
#include "formats/series/table_layout.hpp"
#include "formats/series/time_grid.hpp"

namespace pleat {
namespace {

constexpr Count kNumbersBetweenChecks = 1 << 16;

/// Such as #N/A and #DIV/0!, which look like comments.
bool is_spreadsheet_error(std::string_view comment) {
  constexpr std::array kErrors{"N/A", "DIV/0!", "VALUE!", "NUM!", "REF!"};
  return std::ranges::any_of(kErrors,
                             [&](const char* error) { return comment.starts_with(error); });
}

/// How a column's numbers are written, where a comma may mark either decimals or thousands.
struct NumberStyle {
  bool has_points = false;
  bool has_commas = false;
  bool has_neither = false;
  bool has_sure_decimals = false;

  void take(std::string_view cell) {
    const std::size_t comma = cell.find(',');
    const bool has_point = cell.find('.') != std::string_view::npos;
    has_points |= has_point;
    has_commas |= comma != std::string_view::npos;
    if (!has_neither)
      has_neither = comma == std::string_view::npos && !has_point && parse_number(cell);
    has_sure_decimals |= comma != std::string_view::npos &&
                         (cell.size() - comma != 4 || cell.find_first_not_of("+-0") == comma);
  }
  /// As in 999 and 1,001.
  [[nodiscard]] bool may_mark_thousands() const {
    return has_commas && has_neither && !has_sure_decimals;
  }
};

/// The line of the first row of data. Some programs write the number of rows, and perhaps of
/// columns, above it.
Count first_line_of_data(const std::string& path) {
  TextLines lines(path);
  std::vector<double> sizes;
  Count number = 0;
  double rows = 0;
  Cells cells;
  while (const auto line = lines.next()) {
    const auto separator =
        table::is_blank_row(*line) ? std::nullopt : table::separator_of_row(*line);
    if (!separator) continue;
    split_cells(*line, *separator, cells);
    if (number == 0) {
      for (const std::string_view cell : cells) sizes.push_back(parse_number(cell).value_or(0));
      const auto is_size = [](double size) { return size >= 1 && size == std::floor(size); };
      if (sizes.size() > 2 || !std::ranges::all_of(sizes, is_size) ||
          line->find('.') != std::string_view::npos)
        return 1;
      number = lines.number();
    } else if (++rows == 1 && cells.size() > sizes.size()) {
      return number + 1;
    } else if (rows > sizes[0] ||
               (sizes.size() == 2 && sizes[1] != static_cast<double>(cells.size()))) {
      return 1;
    }
  }
  constexpr double kFewestCounted = 16;  // fewer might follow their number by chance
  return number > 0 && rows == sizes[0] && rows >= kFewestCounted ? number + 1 : 1;
}

/// The rows of data, one at a time.
class TextRows {
 public:
  TextRows(const std::string& path, const table::Layout& layout)
      : path_(path), layout_(layout), lines_(path) {}

  /// False at the end.
  bool next() {
    while (const auto whole = lines_.next()) {
      if (lines_.number() < layout_.first_row) continue;
      const std::string_view line = table::without_remark(*whole);
      is_spoilt_ = table::is_blank_row(line) || line == layout_.heading;
      if (!is_spoilt_) return take(line);
      if (!layout_.roles.time && is_spreadsheet_error(lines_.comment())) return true;
      blanks_ += lines_.comment().empty() && line.size() == whole->size() ? 1 : 0;
    }
    if (std::ranges::any_of(styles_, &NumberStyle::may_mark_thousands)) {
      throw InputError("{}: its commas may mark either thousands or decimals; save it with points",
                       path_);
    }
    return false;
  }

  /// NaN if it is missing.
  double number(std::size_t column) {
    if (is_spoilt_ || column >= cells_.size()) return NAN;
    const auto value = table::cell_value(cells_[column], layout_.separator);
    if (column != layout_.roles.value && column != layout_.roles.time) return value.value_or(NAN);
    if (!value) lines_.refuse(fmt::format("'{:.60}' is not a number", cells_[column]));
    NumberStyle& style = styles_[column == layout_.roles.value ? 0 : 1];
    style.take(cells_[column]);
    if (style.has_commas && (styles_[0].has_points || styles_[1].has_points))
      lines_.refuse("numbers have both points and commas in them");
    return *value;
  }

  /// For a reader that holds that many numbers so far.
  void require_room_for(Count numbers) const {
    if (numbers % kNumbersBetweenChecks != 0) return;
    require_room(path_, kBytesPerTableNumber * static_cast<double>(numbers),
                 fmt::format("reading beyond line {}", lines_.number()));
  }

  /// Empty lines between the rows so far.
  [[nodiscard]] Count inner_blanks() const { return inner_blanks_; }

 private:
  bool take(std::string_view line) {
    inner_blanks_ = blanks_;
    split_cells(line, layout_.separator, cells_);
    while (cells_.size() > layout_.columns && cells_.back().empty()) cells_.pop_back();
    // Where spaces separate the cells, there is no telling which one is absent.
    const std::size_t needed =
        layout_.separator == ' '
            ? layout_.columns
            : std::max(layout_.roles.value.value_or(0), layout_.roles.time.value_or(0)) + 1;
    if (cells_.size() < needed || cells_.size() > layout_.columns) {
      lines_.refuse(fmt::format("'{:.60}' has {} columns, but the first row has {}", line,
                                cells_.size(), layout_.columns));
    }
    return true;
  }

  const std::string& path_;
  const table::Layout& layout_;
  TextLines lines_;
  Cells cells_;
  bool is_spoilt_ = false;
  std::array<NumberStyle, 2> styles_;  // of the values and the times
  Count blanks_ = 0;
  Count inner_blanks_ = 0;
};

/// The times are multiplied by `factor`.
TimedValues read_curve(const std::string& path, const table::Layout& layout, double factor) {
  TextRows rows(path, layout);
  LightCurve curve(layout.roles);
  const std::function<double(std::size_t)> cell = [&](std::size_t column) {
    return rows.number(column);
  };
  while (rows.next()) {
    curve.add(cell(layout.roles.time.value()) * factor, cell);
    rows.require_room_for(2 * curve.rows());
  }
  return std::move(curve).finish();
}

std::vector<double> read_values(TextRows& rows, std::size_t column, Count most) {
  std::vector<double> values;
  while (std::ssize(values) < most && rows.next()) {
    values.push_back(rows.number(column));
    rows.require_room_for(std::ssize(values));
  }
  return values;
}

void read_events(const std::string& path, const table::Layout& layout,
                 const std::function<bool(const Events&)>& take) {
  TextRows rows(path, layout);
  const ColumnRoles& roles = layout.roles;
  for (bool has_more = true; has_more;) {
    Events piece;
    while (std::ssize(piece.times) < kEventsInPiece) {
      has_more = rows.next();
      if (!has_more) break;
      piece.times.push_back(rows.number(roles.time.value()));
      if (roles.energy) piece.energies.push_back(rows.number(*roles.energy));
      if (roles.weight) piece.weights.push_back(rows.number(*roles.weight));
    }
    if (!take(piece)) return;
  }
}

void open_samples(OpenedSeries& opened, const table::Layout& layout, const InputOptions& options) {
  const std::string path = opened.header.path;
  if (!options.tsamp)
    throw InputError(
        "{}: it has no times, so give --tsamp; or, if these are times of arrival, --time-unit",
        path);
  if (options.time_unit)
    throw InputError("{}: --time-unit goes with a column of times; --tsamp is in seconds", path);
  constexpr Count kAll = std::numeric_limits<Count>::max();
  TextRows rows(path, layout);
  opened.header.shape = {std::ssize(read_values(rows, layout.roles.value.value(), kAll)),
                         *options.tsamp};
  if (rows.inner_blanks() > 0) {
    opened.warnings.push_back(
        fmt::format("{}: {} empty lines are skipped; write nan for a missing sample", path,
                    rows.inner_blanks()));
  }
  opened.header.load = [path, layout](std::span<float> samples) {
    TextRows again(path, layout);
    const std::vector<double> values = read_values(again, layout.roles.value.value(), kAll);
    if (values.size() != samples.size())
      throw InputError("{}: changed while it was being read", path);
    return narrow_samples(samples, [&](Count first, std::span<double> piece) {
      std::copy_n(values.begin() + first, piece.size(), piece.begin());
    });
  };
}

}  // namespace

OpenedSeries open_table(const std::string& path, const InputOptions& options) {
  OpenedSeries opened{
      .header = {.path = path, .format = "table", .data_path = path, .type = SampleType::float64}};
  table::Layout layout = table::read_layout(path, options, first_line_of_data(path));
  ColumnRoles& roles = layout.roles;
  if (!layout.doubtful_title.empty()) {
    opened.warnings.push_back(
        fmt::format("{}: '{:.60}' is skipped as a title", path, layout.doubtful_title));
  }
  if (roles.value && layout.columns > 2 && options.column.empty()) {
    opened.warnings.push_back(fmt::format(
        "{}: the values are column {}{} of {}; --column names another", path, *roles.value + 1,
        layout.names.empty() ? "" : fmt::format(" ({})", layout.names[*roles.value]),
        layout.columns));
  }
  if (layout.is_lone_column) {
    TextRows rows(path, layout);
    if ((options.time_unit && !options.tsamp) ||
        look_like_arrivals(read_values(rows, roles.value.value(), kEventsInPiece)))
      roles = {.time = roles.value};
  }

  const TimeAxis axis{.unit = layout.time_unit, .is_named = layout.names_times};
  if (!roles.time) {
    open_samples(opened, layout, options);
  } else if (!roles.value) {
    bin_events(opened,
               {{[path, layout](const auto& take) { read_events(path, layout, take); }, axis}},
               options);
  } else {
    place_on_grid(opened, read_curve(path, layout, 1), axis, options,
                  [path, layout] { return read_curve(path, layout, 1); });
    if (roles.is_mission ||
        (roles.exposure && layout.names[*roles.exposure].starts_with("fracexp")))
      opened.sector = [path, layout] {
        return read_curve(path, layout, layout.time_unit.value_or(1));
      };
  }
  return opened;
}

}  // namespace pleat
