#include "formats/series/mission_fits.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/fits_file.hpp"
#include "formats/series/event_list.hpp"
#include "formats/series/light_curve.hpp"
#include "formats/series/time_names.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

using Intervals = std::vector<Bounds<double>>;

ColumnRoles::Column column_of(const FitsPart& part, std::string_view name) {
  const auto found = std::ranges::find(part.columns, name);
  return found == part.columns.end() ? std::nullopt
                                     : ColumnRoles::Column(found - part.columns.begin());
}

bool holds_good_times(const FitsPart& part) {
  return lowercase(part.name + part.kind).find("gti") != std::string::npos &&
         column_of(part, "start") && column_of(part, "stop");
}

bool holds_events(const FitsPart& part) {
  const bool is_named =
      lowercase(part.name).starts_with("event") || lowercase(part.kind).starts_with("event");
  return column_of(part, "time") &&
         (is_named || part.columns.size() == 1 || names_photons(part.columns));
}

/// An evenly binned one needs no times.
bool holds_rates(const FitsPart& part) {
  return usual_values(part.columns) && (column_of(part, "time") || lowercase(part.name) == "rate");
}

std::string contents(std::span<const FitsPart> parts) {
  constexpr std::size_t kMostTold = 6;
  std::vector<std::string> told;
  for (const FitsPart& part : parts) {
    const std::string name = part.name.empty() ? "" : " " + part.name;
    if (part.is_image) told.push_back("an image" + name);
    if (part.columns.empty()) continue;
    told.push_back(fmt::format("a table{} of {} rows with {:.200}", name, part.rows,
                               fmt::format("{}", fmt::join(part.columns, ", "))));
  }
  if (told.size() > kMostTold) {
    told.resize(kMostTold);
    told.emplace_back("more");
  }
  return told.empty() ? "only a header, or is cut off" : fmt::format("{}", fmt::join(told, "; "));
}

FitsPart table_to_search(const std::string& path, std::span<const FitsPart> parts,
                         const InputOptions& options) {
  for (const FitsPart& part : parts) {
    if (holds_events(part) || holds_rates(part)) return part;
  }
  for (const FitsPart& part : parts) {
    if (column_of(part, "time") && !(options.column.empty() && options.weights.empty()))
      return part;
  }
  const bool has_times = std::ranges::any_of(
      parts, [](const FitsPart& part) { return column_of(part, "time").has_value(); });
  throw InputError("{}: is not PSRFITS, an event list or a light curve. It holds {}{}", path,
                   contents(parts), has_times ? ". --column names the values" : "");
}

/// A key that may be split into a whole part and a fraction.
std::optional<double> split_number(const FitsFile& file, const char* key, const std::string& stem) {
  if (const auto whole = file.number((stem + "I").c_str()))
    return *whole + file.number((stem + "F").c_str()).value_or(0);
  return file.number(key);
}

/// How a table's numbers become times.
struct Clock {
  double unit = 1;  // seconds
  double zero = 0;  // in that unit
};

Clock clock_of(const std::string& path, const FitsFile& file, ColumnRoles::Column column,
               const InputOptions& options, Clock usual) {
  std::string unit = file.text("TIMEUNIT");
  if (unit.empty() && column) unit = file.text(fmt::format("TUNIT{}", *column + 1).c_str());
  const table::StatedUnit stated = table::unit_in_cell(unit);
  if (!options.time_unit && !stated.text.empty() && !stated.seconds)
    throw InputError(
        "{}: the unit of the times, '{:.60}', is not one that pleat is sure of; give --time-unit",
        path, unit);
  const double seconds = options.time_unit.value_or(stated.seconds.value_or(usual.unit));
  return {seconds,
          split_number(file, "TIMEZERO", "TIMEZER").value_or(usual.zero * usual.unit / seconds)};
}

std::vector<double> read_rows(const FitsFile& file, std::size_t column, Interval rows) {
  std::vector<double> values(rows.size());
  if (!values.empty())
    file.read({.number = static_cast<int>(column) + 1}, rows.begin, std::span(values));
  return values;
}

Intervals in_order_and_apart(Intervals all) {
  std::erase_if(all, [](const Bounds<double>& own) { return !(own.max > own.min); });
  std::ranges::sort(all, {}, &Bounds<double>::min);
  Intervals apart;
  for (const Bounds<double>& own : all) {
    if (apart.empty() || own.min > apart.back().max) apart.push_back(own);
    apart.back().max = std::max(apart.back().max, own.max);
  }
  return apart;
}

Intervals common_to(const Intervals& first, const Intervals& second) {
  Intervals both;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    const Bounds<double> shared{std::max(a->min, b->min), std::min(a->max, b->max)};
    if (shared.max > shared.min) both.push_back(shared);
    ++(a->max < b->max ? a : b);
  }
  return both;
}

/// The table that is searched.
class MissionTable {
 public:
  MissionTable(std::string path, InputOptions options)
      : path_(std::move(path)), options_(std::move(options)) {
    FitsFile file(path_);
    parts_ = file.parts();
    part_ = table_to_search(path_, parts_, options_);
    ColumnRoles::Column value = usual_values(part_.columns);
    if (holds_events(part_) || (!value && options_.column.empty())) {
      if (!options_.column.empty())
        throw InputError("{}: is a list of events, so it takes --weights and not --column", path_);
      value.reset();
    } else if (options_.tsamp) {
      throw InputError("{}: it has times, so leave out --tsamp", path_);
    } else if (!options_.column.empty()) {
      value = column_named(path_, part_.columns, options_.column);
    }
    roles_ = column_roles(path_, part_.columns, column_of(part_, "time"), value, options_);
    if (value && value == roles_.time)
      throw InputError("{}: column '{}' holds the times", path_, options_.column);
    file.move_to(part_);
    if (part_.rows == 0) throw InputError("{}: its table {} has no rows", path_, part_.name);
    for (const auto& column : used_columns()) {
      if (part_.values_in_row[column] != 1)
        throw InputError("{}: the column {} has not one number in a row, but several", path_,
                         part_.columns[column]);
      read_rows(file, column, {part_.rows - 1, part_.rows});  // which shows whether it is cut off
    }
    clock_ = clock_of(path_, file, roles_.time, options_, {});
    tick_ = std::fmax(file.number("TIMEDEL").value_or(0), 0);
    to_middle_ = (0.5 - file.number("TIMEPIXR").value_or(0.5)) * tick_;
    if (!roles_.time && tick_ == 0)
      throw InputError("{}: has neither a column TIME nor TIMEDEL", path_);
  }

  [[nodiscard]] OpenedSeries open() const {
    OpenedSeries opened{
        .header = {
            .path = path_, .format = "fits", .data_path = path_, .type = SampleType::float64}};
    const TimeAxis axis = describe(opened.header);
    if (roles_.value) {
      require_room(path_, 3 * kBytesPerTableNumber * static_cast<double>(part_.rows),
                   "placing its rows in time");
      place_on_grid(opened, curve(1), axis, options_, [*this] { return curve(1); });
      opened.sector = [*this] { return curve(clock_.unit); };
      opened.note += fmt::format("; the values are {}", part_.columns[*roles_.value]);
    } else {
      bin_events(opened,
                 {[*this](const auto& take) { read_events(take); }, axis, good_times(), tick_},
                 options_);
    }
    return opened;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> used_columns() const {
    std::vector<std::size_t> used;
    for (const auto& column : {roles_.time, roles_.value, roles_.error, roles_.quality,
                               roles_.exposure, roles_.energy, roles_.weight}) {
      if (column) used.push_back(*column);
    }
    return used;
  }

  TimeAxis describe(SeriesHeader& header) const {
    constexpr double kJulianDateOfMjd0 = 2400000.5;
    const FitsFile primary(path_);
    FitsFile file(path_);
    file.move_to(part_);
    const auto text = [&](const char* key) {
      return file.text(key).empty() ? primary.text(key) : file.text(key);
    };
    const auto number = [&](const char* key) {
      const auto own = split_number(file, key, key);
      return own ? own : split_number(primary, key, key);
    };
    header.source = text("OBJECT");
    header.telescope = text("TELESCOP");
    const auto ra = number("RA_OBJ");
    const auto dec = number("DEC_OBJ");
    if (ra && dec && std::abs(*dec) <= 90) header.position = {*ra, *dec};
    const std::string place = lowercase(text("TIMEREF"));
    const std::string scale = lowercase(text("TIMESYS"));
    header.barycentric = place == "solarsystem" || (place.empty() && scale == "tdb");
    header.is_from_spacecraft = !*header.barycentric;

    TimeAxis axis{.unit = clock_.unit, .mjd = number("MJDREF"), .is_named = true};
    if (const auto date = number("BJDREF")) axis.mjd = *date - kJulianDateOfMjd0;
    if (axis.mjd && header.is_from_spacecraft && scale == "tt")
      *axis.mjd -=
          tt_less_utc(*axis.mjd + number("TSTART").value_or(0) * clock_.unit / kSecondsInDay) /
          kSecondsInDay;
    return axis;
  }

  [[nodiscard]] std::vector<double> read_times(const FitsFile& file, Interval rows) const {
    std::vector<double> times =
        roles_.time ? read_rows(file, *roles_.time, rows) : std::vector<double>(rows.size());
    for (Count i = 0; i < rows.size() && !roles_.time; ++i)
      times[i] = static_cast<double>(rows.begin + i) * tick_;
    for (double& time : times) time += clock_.zero + to_middle_;
    return times;
  }

  /// The times are multiplied by `factor`.
  [[nodiscard]] TimedValues curve(double factor) const {
    FitsFile file(path_);
    file.move_to(part_);
    std::map<std::size_t, std::vector<double>> columns;
    for (const std::size_t column : used_columns())
      columns[column] = read_rows(file, column, {0, part_.rows});
    const std::vector<double> times = read_times(file, {0, part_.rows});
    LightCurve rows(roles_);
    for (Count row = 0; row < part_.rows; ++row)
      rows.add(times[row] * factor, [&](std::size_t column) { return columns[column][row]; });
    return std::move(rows).finish();
  }

  void read_events(const std::function<bool(const Events&)>& take) const {
    FitsFile file(path_);
    file.move_to(part_);
    for (Count first = 0; first < part_.rows; first += kEventsInPiece) {
      const Interval rows{first, std::min(first + kEventsInPiece, part_.rows)};
      Events piece{read_times(file, rows)};
      if (roles_.energy) piece.energies = read_rows(file, *roles_.energy, rows);
      if (roles_.weight) piece.weights = read_rows(file, *roles_.weight, rows);
      if (!take(piece)) return;
    }
  }

  /// Where there is a table for each detector, all must be on for the rate to be steady.
  [[nodiscard]] std::optional<Intervals> good_times() const {
    FitsFile file(path_);
    std::optional<Intervals> good;
    for (const FitsPart& part : parts_) {
      if (!holds_good_times(part) || part.rows == 0) continue;
      require_room(path_, 2 * kBytesPerTableNumber * static_cast<double>(part.rows),
                   "reading its good times");
      file.move_to(part);
      const Clock clock = clock_of(path_, file, column_of(part, "start"), options_, clock_);
      const auto starts = read_rows(file, column_of(part, "start").value(), {0, part.rows});
      const auto stops = read_rows(file, column_of(part, "stop").value(), {0, part.rows});
      const auto time = [&](double own) { return (own + clock.zero) * (clock.unit / clock_.unit); };
      Intervals own;
      for (Count row = 0; row < part.rows; ++row)
        own.push_back({time(starts[row]), time(stops[row])});
      own = in_order_and_apart(std::move(own));
      good = good ? common_to(*good, own) : own;
    }
    return good;
  }

  std::string path_;
  InputOptions options_;
  std::vector<FitsPart> parts_;
  FitsPart part_;
  ColumnRoles roles_;
  Clock clock_;
  // In the clock's unit.
  double tick_ = 0;
  double to_middle_ = 0;  // from a row's time to the middle of its tick
};

}  // namespace

bool is_mission_fits(const InputFile& file) {
  if (!is_fits(file)) return false;
  FitsFile fits(file.path());
  const auto is_subint = [](const FitsPart& part) { return part.name == "SUBINT"; };
  return fits.text("FITSTYPE") != "PSRFITS" && std::ranges::none_of(fits.parts(), is_subint);
}

OpenedSeries open_mission_fits(const std::string& path, const InputOptions& options) {
  return MissionTable(path, options).open();
}

}  // namespace pleat
