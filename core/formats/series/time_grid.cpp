#include "formats/series/time_grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/time_cut.hpp"
#include "formats/series/light_curve.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

// In steps of the grid.
constexpr double kStepTolerance = 0.3;  // for times that are printed with few digits
constexpr double kLongGap = 10;         // after which sampling may resume at any phase
constexpr double kMostStray = 0.75;     // over a half, so that rounding makes no row hop to and fro

constexpr double kMostIrregularShare = 0.01;
constexpr double kMostSamplesPerRow = 1e4;
constexpr double kMostOfOneGap = 0.998;  // of the span

/// Samples in the shortest period. The fewer are for data that would otherwise have too many.
constexpr Bounds<double> kFineSamples{8, 64};
constexpr double kAmpleSamples = 1 << 24;
/// Of the grid for uneven times, if no period is named.
constexpr double kUnevenSamples = 1 << 18;
constexpr double kUnevenSamplesPerRow = 64;

constexpr double kPointSteps = 64;             // in the shortest period; rows within one are merged
constexpr double kUsualShortestPeriod = 3600;  // seconds: that of most variable stars
constexpr double kMostTurnsOfRows = 1 << 19;   // of the shortest period, in the span of points
// Rows that stray from their grid tell of periods that it cannot hold. So it is given up for any
// two of these: they stray, such periods are wanted, and it is as coarse as nightly visits are.
constexpr double kHarmlessJitter = 0.02;   // steps
constexpr double kFewestWantedSteps = 2;   // in a period
constexpr double kNightlyStep = 4 * 3600;  // seconds

struct TimeGrid {
  double origin = 0;  // the time of sample 0
  double step = 0;
  std::vector<Count> slots;  // by row
  double stray = 0;          // the furthest that a row lies from its slot, in steps
  Count irregular = 0;       // rows that do not follow the one before by whole steps
  double jitter =
      0;  // in steps: how far the shorter waits are from whole ones, as a root mean square
  bool is_fine = false;  // the rows lie on no grid of their own
};

/// The mean of the differences that are one step long, which are taken to include the shortest
/// tenth. It is 0 if that many times repeat.
double rough_step(std::span<const double> times) {
  std::vector<double> steps(times.size() - 1);
  for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = times[i + 1] - times[i];
  std::ranges::nth_element(steps, steps.begin() + std::ssize(steps) / 10);
  const double shortest = steps[steps.size() / 10];
  std::erase_if(steps, [&](double step) { return step < shortest / 2 || step > 1.6 * shortest; });
  return std::accumulate(steps.begin(), steps.end(), 0.0) / static_cast<double>(steps.size());
}

/// The least-squares step, within the stretches between long gaps.
double fitted_step(std::span<const double> times, double rough) {
  double products = 0;
  double squares = 0;
  double slot = 0;
  double rows = 0;
  double mean_slot = 0;
  double mean_time = 0;
  for (std::size_t i = 0; i < times.size(); ++i) {
    const double steps = i == 0 ? 0 : std::round((times[i] - times[i - 1]) / rough);
    const double time = times[i] - times.front();
    slot += steps;
    rows = steps > kLongGap ? 1 : rows + 1;
    const double beyond = slot - mean_slot;
    mean_slot += beyond / rows;
    mean_time += (time - mean_time) / rows;
    products += beyond * (time - mean_time);
    squares += beyond * (slot - mean_slot);
  }
  return products / squares;
}

/// Rows go by their times, not by their number, so drift and gaps shift no pulse.
TimeGrid slots_for(std::span<const double> times, double step) {
  TimeGrid grid{.origin = times.front(), .step = step, .slots = {0}};
  for (std::size_t i = 1; i < times.size(); ++i) {
    const double place = (times[i] - grid.origin) / step;
    const double steps = (times[i] - times[i - 1]) / step;
    double slot = static_cast<double>(grid.slots.back()) + std::round(steps);
    const bool slips = std::abs(place - slot) > kMostStray;
    if (slips || steps > kLongGap) slot = std::round(place);
    const bool whole = steps > 0.5 && std::abs(steps - std::round(steps)) <= kStepTolerance;
    if (steps <= kLongGap && (slips || !whole)) ++grid.irregular;
    if (steps <= kLongGap) grid.jitter += std::pow(steps - std::round(steps), 2);
    grid.stray = std::max(grid.stray, std::abs(place - slot));
    grid.slots.push_back(std::max(static_cast<Count>(slot), grid.slots.back()));
  }
  return grid;
}

TimeGrid fine_grid(std::span<const double> times, std::optional<double> shortest_period) {
  const double span = times.back() - times.front();
  const auto rows = static_cast<double>(times.size());
  TimeGrid grid{.origin = times.front(), .is_fine = true};
  grid.step =
      shortest_period
          ? fine_step(span, *shortest_period)
          : std::min(span / rows / 4, span / std::min(kUnevenSamples, kUnevenSamplesPerRow * rows));
  for (const double time : times)
    grid.slots.push_back(std::llround(std::min((time - grid.origin) / grid.step, 1e18)));
  return grid;
}

/// `shortest_period` is in the unit of the times.
TimeGrid fit_grid(std::span<const double> times, const std::string& path,
                  std::optional<double> shortest_period) {
  const auto rows = static_cast<double>(times.size());
  if (rows < 2) throw InputError("{}: fewer than two rows have a time", path);
  const double span = times.back() - times.front();
  if (span > 1e100) throw InputError("{}: the times span {:g}", path, span);
  const double rough = rough_step(times);
  if (rough == 0) {
    throw InputError(
        "{}: unevenly sampled: times repeat. They may have too few digits or a decimal comma, or "
        "the first column may not hold times",
        path);
  }
  const auto gap = std::ranges::adjacent_find(
      times, [&](double from, double to) { return to - from > kMostOfOneGap * span; });
  if (gap != times.end() && rows > 2 &&
      std::min(gap + 1 - times.begin(), times.end() - gap - 1) < kFewestPoints) {
    throw InputError(
        "{}: over 99% gaps: there is no row from {} to {}, and next to none beyond. One of those "
        "times may be wrong",
        path, gap[0], gap[1]);
  }
  if (span / rough < kMostSamplesPerRow * rows) {
    // Twelve digits drop the fit's rounding errors, so that files of one cadence share a plan.
    const auto step = parse_number(fmt::format("{:.12g}", fitted_step(times, rough)));
    TimeGrid grid = slots_for(times, step && *step > rough / 2 ? *step : rough);
    Count neighbours = 0;
    for (std::size_t i = 1; i < times.size(); ++i)
      neighbours += times[i] - times[i - 1] <= kLongGap * grid.step ? 1 : 0;
    grid.jitter = std::sqrt(grid.jitter / static_cast<double>(neighbours + 1));
    if (static_cast<double>(grid.irregular) <=
        kMostIrregularShare * static_cast<double>(neighbours + 1))
      return grid;
  }
  return fine_grid(times, shortest_period);
}

/// Each sample is the mean of its rows, less the typical value that is returned.
double fill_samples(const TimedValues& rows, const TimeGrid& grid, std::span<float> samples) {
  const bool is_weighted = !rows.weights.empty() && !rows.guesses_weights;
  std::vector<Count> slots;
  std::vector<double> values;
  std::vector<double> weights;
  for (std::size_t row = 0; row < grid.slots.size(); ++row) {
    const double weight = is_weighted ? rows.weights[row] : 1;
    if (!std::isfinite(rows.values[row]) || !(weight > 0)) continue;
    if (slots.empty() || slots.back() != grid.slots[row]) {
      slots.push_back(grid.slots[row]);
      values.push_back(rows.values[row]);
      weights.push_back(weight);
    } else {
      weights.back() += weight;
      values.back() += weight / weights.back() * (rows.values[row] - values.back());
    }
  }
  if (grid.is_fine || is_weighted) apply_weights(values, weights);
  const double offset = typical_value(values);
  std::ranges::fill(samples, std::numeric_limits<float>::quiet_NaN());
  for (std::size_t i = 0; i < slots.size(); ++i)
    samples[slots[i]] = static_cast<float>(values[i] - offset);
  return offset;
}

bool mostly_rise(std::span<const double> times) {
  Count falls = 0;
  for (std::size_t i = 1; i < times.size(); ++i) falls += times[i] < times[i - 1] ? 1 : 0;
  return 10 * falls < std::ssize(times);
}

std::optional<double> mjd_of(double days) {
  if (days > kJulianDateOfMjd0) days -= kJulianDateOfMjd0;
  if (days < 15000 || days > 100000) return std::nullopt;
  return days;
}

[[noreturn]] void refuse_as_days(const std::string& path, double start, const char* kind) {
  throw InputError(
      "{}: its times have no unit, and from {} they look like {}; give --time-unit day or s", path,
      start, kind);
}

/// Kepler and TESS count days from dates of their own, so only the step gives them away.
bool is_mission_cadence(double start, double step) {
  constexpr std::array kCadences{20.0, 58.85, 120.0, 200.0, 600.0, 1765.5, 1800.0};  // seconds
  return start > 100 && start < 20000 && std::ranges::any_of(kCadences, [&](double cadence) {
           return std::abs(step * kSecondsInDay / cadence - 1) < 1e-3;
         });
}

/// `part` counts from the first row, in the unit of the times.
TimedValues rows_within(TimedValues rows, const std::optional<Bounds<double>>& part) {
  rows = in_time_order(std::move(rows));
  if (!part || rows.times.empty()) return rows;
  const double start = rows.times.front();
  for (double& time : rows.times) {
    if (time - start < part->min || time - start >= part->max) time = NAN;
  }
  return in_time_order(std::move(rows));
}

/// Gives the header its shape.
void hold_rows(OpenedSeries& opened, const TimedValues& rows, const TimeGrid& grid, bool is_even,
               double unit, const InputOptions& options) {
  const double span = (rows.times.back() - rows.times.front()) * unit;
  const double wait = usual_wait(rows.times) * unit;
  const double shortest = std::max(std::min(kUsualShortestPeriod, kFineSamples.min * wait),
                                   is_even ? 2 * grid.step * unit : 0);
  const double step =
      std::min(options.shortest_period.value_or(shortest), span / (2 * kPointSteps)) / kPointSteps;
  Points points = points_of(rows, grid.origin, unit, step);
  const Count count = std::ssize(points.times);
  if (count < kFewestPoints)
    throw InputError("{}: only {} rows have a value at a time of their own", opened.header.path,
                     count);
  const auto [least, most] = std::ranges::minmax(points.values);
  if (least == most) throw InputError("{}: the data are constant", opened.header.path);
  if (!(most - least < 1e37))
    throw InputError("{}: the values span {:g}", opened.header.path, most - least);
  const Count samples = is_even ? grid.slots.back() + 1 : std::ssize(rows.times);
  opened.header.shape = {samples, is_even ? grid.step * unit : span / static_cast<double>(samples)};
  hold_points(opened, std::move(points), shortest, kMostTurnsOfRows, options);
}

}  // namespace

bool takes_points(OpenedSeries& opened, bool suits_points, const InputOptions& options) {
  if (suits_points && options.arrangement.value_or(Arrangement::grid) == Arrangement::grid) {
    opened.warnings.push_back(
        fmt::format("{}: is sparse or uneven, and loses on the grid that this command, a flag or "
                    "its size calls for",
                    opened.header.path));
  }
  return options.arrangement == Arrangement::suited ? suits_points
                                                    : options.arrangement == Arrangement::points;
}

void hold_points(OpenedSeries& opened, Points points, double shortest_period, double most_turns,
                 const InputOptions& options) {
  SeriesHeader& header = opened.header;
  const double afforded = header.shape.duration() / most_turns;
  if (afforded > shortest_period && !options.shortest_period) {
    opened.warnings.push_back(fmt::format(
        "{}: periods under {} are left out, as they take long in a span of {}; --period searches "
        "them",
        header.path, readable_time(afforded, 3), readable_time(header.shape.duration(), 4)));
  }
  header.sampling = {std::ssize(points.times), points.are_events(),
                     std::max(shortest_period, afforded)};
  for (std::size_t i = 1; i < points.times.size(); ++i) {
    const Interval gap{std::llround(points.times[i - 1] / header.shape.tsamp),
                       std::llround(points.times[i] / header.shape.tsamp)};
    if (static_cast<double>(gap.size()) >= 2 * kLongGap) header.padding.push_back(gap);
  }
  keep_long_gaps(header);
  header.points = std::make_shared<Points>(std::move(points));
}

void start_at(OpenedSeries& opened, double start, const TimeAxis& axis) {
  SeriesHeader& header = opened.header;
  constexpr Bounds<double> kLikelyMjds{40000, 70000};
  const double date = start - (start > kJulianDateOfMjd0 ? kJulianDateOfMjd0 : 0);
  if (!axis.unit && date > kLikelyMjds.min && date + header.shape.duration() < kLikelyMjds.max)
    refuse_as_days(header.path, start, "dates");
  header.start = start * axis.unit.value_or(1);
  if (axis.mjd) {
    header.mjd = *axis.mjd + header.start / kSecondsInDay;
  } else if (axis.unit == kSecondsInDay) {
    header.mjd = mjd_of(start);
  }
  if (!axis.unit && std::abs(start) > kLongGap * header.shape.tsamp) {
    opened.warnings.push_back(
        fmt::format("{}: times from {} are taken as seconds; --time-unit says what they are",
                    header.path, start));
  } else {
    opened.add_note(
        fmt::format("times are taken as {}{}", time_unit_name(axis.unit.value_or(1)),
                    axis.unit ? "" : ", as no unit is stated; --time-unit gives another"));
  }
}

std::string kept_text(Count kept, Count all, std::string_view things) {
  return fmt::format("{} of {} {} are kept ({:.3g}%)", kept, all, things,
                     100 * static_cast<double>(kept) / static_cast<double>(all));
}

double fine_step(double span, double shortest_period) {
  return std::clamp(span / kAmpleSamples, shortest_period / kFineSamples.max,
                    shortest_period / kFineSamples.min);
}

void place_on_grid(OpenedSeries& opened, TimedValues rows, const TimeAxis& axis,
                   const InputOptions& options, std::function<TimedValues()> read) {
  SeriesHeader& header = opened.header;
  const double unit = axis.unit.value_or(1);
  std::optional<double> shortest_period = options.shortest_period;
  if (shortest_period) *shortest_period /= unit;
  const bool are_times = axis.is_named || axis.unit || mostly_rise(rows.times);
  const Count all_rows = std::ssize(rows.times);
  rows = in_time_order(std::move(rows));
  std::optional<Bounds<double>> part;
  if (options.time && !rows.times.empty()) {
    wanted_part(header, (rows.times.back() - rows.times.front()) * unit, *options.time);
    part = {options.time->min / unit, options.time->max / unit};
    rows = rows_within(std::move(rows), part);
  }
  const TimeGrid found = fit_grid(rows.times, header.path, shortest_period);
  if (!axis.unit && is_mission_cadence(found.origin, found.step))
    refuse_as_days(header.path, found.origin, "the days of Kepler or TESS");
  if (found.is_fine && !are_times) {
    throw InputError(
        "{}: unevenly sampled and in no order, so the first column may not hold times. If it does, "
        "give --time-unit",
        header.path);
  }
  const Count kept =
      std::ranges::count_if(rows.values, [](double value) { return std::isfinite(value); });
  const double fill = static_cast<double>(kept) / (static_cast<double>(found.slots.back()) + 1);
  const std::array doubts{found.jitter >= kHarmlessJitter,
                          shortest_period.value_or(HUGE_VAL) < kFewestWantedSteps * found.step,
                          found.step * unit >= kNightlyStep};
  const bool is_even = !found.is_fine && std::ranges::count(doubts, true) < 2;
  if (takes_points(opened, !is_even || fill < kLeastFill, options)) {
    hold_rows(opened, rows, found, is_even, unit, options);
    start_at(opened, found.origin, axis);
    opened.add_note(kept_text(kept, all_rows, "rows"));
    return opened.add_note(
        is_even
            ? fmt::format("they fill {:.3g}% of their span, and are taken as points", 100 * fill)
            : "they are uneven, and are taken as points");
  }
  header.shape = {found.slots.back() + 1, found.step * unit};
  require_room(header.path, 4 * static_cast<double>(header.shape.samples),
               fmt::format("a grid of {:g} s for its times", header.shape.tsamp));
  for (std::size_t row = 1; row < found.slots.size(); ++row) {
    const Interval gap{found.slots[row - 1] + 1, found.slots[row]};
    if (static_cast<double>(gap.size()) >= kLongGap) header.padding.push_back(gap);
  }
  keep_long_gaps(header);
  start_at(opened, found.origin, axis);
  opened.add_note(kept_text(kept, all_rows, "rows"));
  if (found.is_fine) {
    opened.add_note(fmt::format("they are uneven, so are put on a grid of {}",
                                readable_time(header.shape.tsamp, 3)));
  } else if (found.stray > 0.5 || found.irregular > 0) {
    opened.warnings.push_back(
        fmt::format("{}: the times are not quite even; rows are moved by up to {:.2f} of a sample",
                    header.path, found.stray));
  }

  header.load = [path = header.path, shortest_period, part,
                 read = std::move(read)](std::span<float> samples) {
    const TimedValues sorted = rows_within(read(), part);
    const TimeGrid grid = fit_grid(sorted.times, path, shortest_period);
    if (grid.slots.back() + 1 != std::ssize(samples)) {
      throw InputError("{}: changed while it was being read", path);
    }
    return fill_samples(sorted, grid, samples);
  };
}

}  // namespace pleat
