#include "formats/series/mission_fits.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "base/errors.hpp"
#include "base/maths/medians.hpp"
#include "base/text.hpp"
#include "formats/series/event_list.hpp"
#include "formats/series/light_curve.hpp"
#include "formats/series/mission_keys.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/time_names.hpp"

namespace pleat {
namespace {

constexpr Count kMostBands = 64;

ColumnRoles::Column time_column(const FitsPart& part) {
  if (const auto time = first_named(part.columns, {"time"})) return time;
  return first_column(part.columns, table::names_times);
}

bool holds_events(const FitsPart& part) {
  const bool is_named =
      lowercase(part.name).starts_with("event") || lowercase(part.kind).starts_with("event");
  return time_column(part) && (is_named || part.columns.size() == 1 || names_photons(part.columns));
}

/// An evenly binned one needs no times.
bool holds_rates(const FitsPart& part) {
  return usual_values(part.columns) && (time_column(part) || lowercase(part.name) == "rate");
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
    if (time_column(part) && !(options.column.empty() && options.weights.empty())) return part;
  }
  const bool has_times = std::ranges::any_of(
      parts, [](const FitsPart& part) { return time_column(part).has_value(); });
  throw InputError("{}: is not PSRFITS, an event list or a light curve. It holds {}{}", path,
                   contents(parts), has_times ? ". --column names the values" : "");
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
    roles_ = column_roles(path_, part_.columns, time_column(part_), value, options_,
                          mission::Keys(path_, part_).text("TELESCOP"));
    if (value && value == roles_.time)
      throw InputError("{}: column '{}' holds the times", path_, options_.column);
    file.move_to(part_);
    if (part_.rows == 0) throw InputError("{}: its table {} has no rows", path_, part_.name);
    if (!value) chip_ = mission::chip_column(part_);
    for (const auto& column : used_columns()) {
      if (part_.values_in_row[column] != 1 && !has_bands(column))
        throw InputError("{}: the column {} has not one number in a row, but several", path_,
                         part_.columns[column]);
      // This shows whether it is cut off.
      mission::read_rows(file, part_, column, {part_.rows - 1, part_.rows});
    }
    clock_ = mission::clock_of(path_, file, part_, roles_.time, options_);
    if (!roles_.time && clock_.tick == 0)
      throw InputError("{}: has neither a column TIME nor TIMEDEL", path_);
  }

  [[nodiscard]] OpenedSeries open() && {
    OpenedSeries opened{.header = {.path = path_,
                                   .format = std::string(kLightCurveFormat),
                                   .data_path = path_,
                                   .type = SampleType::float64}};
    const mission::Keys keys(path_, part_);
    const TimeAxis axis = keys.describe(clock_, opened.header);
    if (roles_.value) {
      open_curve(opened, axis);
    } else {
      opened.events = std::make_shared<EventList>(event_list(keys, axis));
      bin_events(opened, {*opened.events}, options_);
    }
    return opened;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> used_columns() const {
    std::vector<std::size_t> used;
    for (const auto& column : {roles_.time, roles_.value, roles_.error, roles_.quality,
                               roles_.exposure, roles_.energy, roles_.weight, chip_}) {
      if (column) used.push_back(*column);
    }
    return used;
  }

  /// eROSITA's counts and rates have a number for each band of energy.
  [[nodiscard]] bool has_bands(std::size_t column) const {
    const Count count = part_.values_in_row[column];
    return count > 1 && count <= kMostBands && roles_.value &&
           (roles_.are_counts || part_.columns[*roles_.value] == "rate") &&
           (column == roles_.value || column == roles_.error || column == roles_.exposure);
  }

  /// Bands are added.
  [[nodiscard]] std::vector<double> read(const FitsFile& file, std::size_t column,
                                         Interval rows) const {
    std::vector<double> values = mission::read_rows(file, part_, column, rows);
    if (!has_bands(column)) return values;
    const Count bands = part_.values_in_row[column];
    std::vector<double> sums(rows.size());
    for (Count i = 0; i < std::ssize(values); ++i) {
      double& sum = sums[i / bands];
      sum = column == roles_.error ? std::hypot(sum, values[i]) : sum + values[i];
    }
    return sums;
  }

  [[nodiscard]] std::vector<double> read_times(const FitsFile& file, Interval rows) const {
    std::vector<double> times =
        roles_.time ? read(file, *roles_.time, rows) : std::vector<double>(rows.size());
    for (Count i = 0; i < rows.size() && !roles_.time; ++i)
      times[i] = static_cast<double>(rows.begin + i) * clock_.tick;
    for (double& time : times) time += clock_.zero + clock_.to_middle;
    return times;
  }

  [[nodiscard]] mission::StatedTimes good_times() const {
    return mission::read_good_times(path_, parts_, part_, clock_, options_);
  }

  void open_curve(OpenedSeries& opened, const TimeAxis& axis) {
    const Count bands = part_.values_in_row[roles_.value.value()];
    require_room(
        path_,
        (2.0 + static_cast<double>(bands)) * kBytesPerTableNumber * static_cast<double>(part_.rows),
        "placing its rows in time");
    // A column of exposures has allowed for the good times already.
    if (!roles_.exposure) shares_ = good_shares();
    if (shares_ && std::ranges::count(*shares_, 0.0) == part_.rows) {
      opened.warnings.push_back(
          fmt::format("{}: no row lies in its good times, so those are passed over", path_));
      shares_.reset();
    }
    place_on_grid(opened, curve(1), axis, options_, [*this] { return curve(1); });
    opened.sector = [*this] { return curve(clock_.unit); };
    opened.add_note(fmt::format("the values are {}{}", part_.columns[roles_.value.value()],
                                bands > 1 ? fmt::format(", with its {} bands added", bands) : ""));
  }

  /// How much of each row's time is good. Null if the file does not say. Of the tables of several
  /// chips, the first is the source's.
  [[nodiscard]] std::shared_ptr<const std::vector<double>> good_shares() const {
    constexpr double kRounding = 1e-3;
    const mission::StatedTimes stated = good_times();
    if (!stated.common && stated.by_chip.empty()) return nullptr;
    const GoodTimes& good = stated.by_chip.empty() ? *stated.common : stated.by_chip.front().second;
    const FitsFile file(path_, part_);
    std::vector<double> shares = read_times(file, {0, part_.rows});
    std::vector<double> steps;
    for (std::size_t row = 1; row < shares.size() && clock_.tick == 0; ++row) {
      if (const double step = std::abs(shares[row] - shares[row - 1]); step > 0)
        steps.push_back(step);
    }
    const double width = steps.empty() ? clock_.tick : median_of(std::move(steps));
    for (double& own : shares) {
      const double share =
          std::isfinite(own) ? good_time_in(good, {own - width / 2, own + width / 2}) / width : 0;
      own = share > 1 - kRounding ? 1 : share > kRounding ? share : 0;
    }
    return std::make_shared<std::vector<double>>(std::move(shares));
  }

  /// The times are multiplied by `factor`.
  [[nodiscard]] TimedValues curve(double factor) const {
    const FitsFile file(path_, part_);
    std::map<std::size_t, std::vector<double>> columns;
    for (const std::size_t column : used_columns())
      columns[column] = read(file, column, {0, part_.rows});
    ColumnRoles roles = roles_;
    if (shares_) columns[roles.exposure.emplace(part_.columns.size())] = *shares_;
    const std::vector<double> times = read_times(file, {0, part_.rows});
    LightCurve rows(roles);
    for (Count row = 0; row < part_.rows; ++row)
      rows.add(times[row] * factor, [&](std::size_t column) { return columns[column][row]; });
    return std::move(rows).finish();
  }

  /// Where the events do not say which chip they fell on, a time is good if it is for any.
  EventList event_list(const mission::Keys& keys, const TimeAxis& axis) {
    mission::StatedTimes stated = good_times();
    EventList events{.axis = axis,
                     .good = stated.common,
                     .resolution = clock_.tick,
                     .instrument = keys.text("INSTRUME") + ' ' + keys.text("DETNAM")};
    if (stated.by_chip.empty()) chip_.reset();
    if (!stated.by_chip.empty()) events.good.emplace();
    for (auto& [chip, good] : stated.by_chip) {
      events.good = either_of(std::move(events.good).value(), good);
      if (chip_) events.good_by_chip[chip] = std::move(good);
    }
    events.read = [*this](const auto& take) { read_events(take); };
    return events;
  }

  void read_events(const std::function<bool(const Events&)>& take) const {
    const FitsFile file(path_, part_);
    for (Count first = 0; first < part_.rows; first += kEventsInPiece) {
      const Interval rows{first, std::min(first + kEventsInPiece, part_.rows)};
      Events piece{read_times(file, rows)};
      if (roles_.energy) piece.energies = read(file, *roles_.energy, rows);
      if (roles_.weight) piece.weights = read(file, *roles_.weight, rows);
      if (chip_) piece.chips = read(file, *chip_, rows);
      if (!take(piece)) return;
    }
  }

  std::string path_;
  InputOptions options_;
  std::vector<FitsPart> parts_;
  FitsPart part_;
  ColumnRoles roles_;
  ColumnRoles::Column chip_;
  mission::Clock clock_;
  std::shared_ptr<const std::vector<double>> shares_;  // by row, of a light curve
};

}  // namespace

bool is_mission_fits(const InputFile& file) {
  if (!is_fits(file)) return false;
  FitsFile fits(file.path());
  const auto is_subint = [](const FitsPart& part) { return part.name == "SUBINT"; };
  return fits.text("FITSTYPE") != "PSRFITS" &&
         std::ranges::none_of(fits.parts("SUBINT"), is_subint);
}

OpenedSeries open_mission_fits(const std::string& path, const InputOptions& options) {
  return MissionTable(path, options).open();
}

}  // namespace pleat
