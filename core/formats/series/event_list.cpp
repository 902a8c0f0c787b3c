#include "formats/series/event_list.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/time_units.hpp"
#include "formats/common/time_cut.hpp"
#include "formats/series/event_counting.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr double kDefaultShortestPeriod = 0.1;  // seconds, as in the default ranges
constexpr double kMostDefaultSamples = 1 << 25;
constexpr double kMostTurnsOfEvents = 1 << 22;  // of the shortest period, in the span of points
/// A longer grid is worth its cost only if it has an event in every so many samples.
constexpr double kCheapSamples = 1 << 22;
constexpr double kMostSamplesForEvent = 256;
/// A list without good times is held, to look for its gaps, unless it has more events.
constexpr double kMostHeldForGaps = 1 << 22;
constexpr double kMostHeldEvents = 1 << 25;  // more stay on a grid, which takes no memory for them
constexpr double kStepsOfEvents = 1e9;  // in their span, as the unit in which gaps are looked for

std::vector<double> waits_between(std::vector<double> times) {
  std::erase_if(times, [](double time) { return !std::isfinite(time); });
  if (times.empty()) return {};
  std::ranges::sort(times);
  std::adjacent_difference(times.begin(), times.end(), times.begin());
  times.erase(times.begin());
  std::ranges::sort(times);
  return times;
}

/// The step of a clock that these waits are all whole numbers of, or 0.
double tick_of(std::span<const double> waits) {
  const auto first = std::ranges::upper_bound(waits, 0.0);
  if (first == waits.end()) return 0;
  double tick = *first;
  double tried = 0;
  double whole = 0;
  // Each wait sharpens the figure, so that longer ones can be tested.
  for (const double wait : std::span(first, waits.end())) {
    const double ticks = std::round(wait / tick);
    if (ticks > 1000) break;
    ++tried;
    if (std::abs(wait / tick - ticks) > 0.1) continue;
    ++whole;
    tick += (wait / ticks - tick) * std::min(1.0, 2 / whole);
  }
  return tried >= 16 && whole > 0.9 * tried ? tick : 0;
}

Bounds<double> extent_of(const EventList& events) {
  Bounds<double> extent{HUGE_VAL, -HUGE_VAL};
  events.read([&](const Events& piece) {
    for (const double time : piece.times) {
      if (std::isfinite(time)) extent = {std::min(extent.min, time), std::max(extent.max, time)};
    }
    return true;
  });
  return extent;
}

/// When it recorded, as far as the file says.
GoodTimes stated_times(const EventList& events, const std::string& path) {
  if (events.good && events.good->empty()) throw InputError("{}: has no good times", path);
  if (events.good) return *events.good;
  const Bounds<double> extent = extent_of(events);
  if (!(extent.max > extent.min))
    throw InputError("{}: has no two events at different times", path);
  return {extent};
}

/// From a list's times to those of another.
struct ClockChange {
  double scale;
  double shift;

  ClockChange(const TimeAxis& from, const TimeAxis& to)
      : scale(from.unit.value_or(1) / to.unit.value_or(1)),
        shift(from.mjd && to.mjd ? (*from.mjd - *to.mjd) * kSecondsInDay / to.unit.value_or(1)
                                 : 0) {}
};

bool has_fewer_events(std::span<const EventList> lists, double limit) {
  double count = 0;
  for (const EventList& events : lists)
    events.read([&](const Events& piece) {
      return (count += static_cast<double>(piece.times.size())) < limit;
    });
  return count < limit;
}

/// On the clock of the first, with `step` in seconds.
std::vector<PlacedEvents> placed_from(std::span<const EventList> lists, double start, double step) {
  const TimeAxis& axis = lists.front().axis;
  std::vector<PlacedEvents> placed;
  for (const EventList& events : lists) {
    const ClockChange change(events.axis, axis);
    placed.push_back({events, (start - change.shift) / change.scale,
                      step / axis.unit.value_or(1) / change.scale});
  }
  return placed;
}

double exposed_time(const Points& points) {
  double sum = 0;
  for (const LiveTime& own : points.exposures) sum += own.to - own.from;
  return sum;
}

/// They start with their first exposure. `start` is in the unit of the axis, and `step` in seconds.
void hold_events(OpenedSeries& opened, EventPoints found, const TimeAxis& axis, double start,
                 double step, const InputOptions& options) {
  Points& points = found.points;
  const double first = points.exposures.front().from;
  for (double& time : points.times) time = (time - first) * step;
  for (auto& [from, to, rate] : points.exposures)
    std::tie(from, to, rate) = std::tuple((from - first) * step, (to - first) * step, rate / step);
  const double span = points.exposures.back().to;
  const double fill = exposed_time(points) / span;
  opened.header.shape = {found.kept, span / static_cast<double>(found.kept)};
  start_at(opened, start + first * step / axis.unit.value_or(1), axis);
  opened.add_note(kept_text(found.kept, found.all, "events"));
  opened.add_note(fmt::format("they fill {:.3g}% of {}, and are taken as points", 100 * fill,
                              readable_time(span, 4)));
  hold_points(opened, std::move(points), std::min(kDefaultShortestPeriod, span / 24),
              kMostTurnsOfEvents, options);
}

}  // namespace

bool look_like_arrivals(std::span<const double> numbers) {
  std::vector<double> rises;
  Count falls = 0;
  for (std::size_t i = 1; i < numbers.size(); ++i) {
    if (numbers[i] > numbers[i - 1]) rises.push_back(numbers[i] - numbers[i - 1]);
    falls += numbers[i] >= numbers[i - 1] ? 0 : 1;
  }
  if (rises.size() < 32 || 100 * falls > std::ssize(rises)) return false;
  // A drift rises by about as much at each step as at the one before.
  double change = 0;
  for (std::size_t i = 1; i < rises.size(); ++i)
    change += std::abs(rises[i] - rises[i - 1]) / (rises[i] + rises[i - 1]);
  return change > 0.25 * static_cast<double>(rises.size());
}

void bin_events(OpenedSeries& opened, std::vector<EventList> lists, const InputOptions& options) {
  SeriesHeader& header = opened.header;
  const TimeAxis axis = lists.front().axis;
  const double unit = axis.unit.value_or(1);
  GoodTimes recorded;
  double finest_tick = HUGE_VAL;  // seconds
  for (EventList& events : lists) {
    const ClockChange change(events.axis, axis);
    GoodTimes own = stated_times(events, header.path);
    for (auto& [from, to] : own) {
      from = from * change.scale + change.shift;
      to = to * change.scale + change.shift;
    }
    recorded = either_of(std::move(recorded), own);
    events.read([&](const Events& piece) {
      events.resolution = std::max(events.resolution, tick_of(waits_between(piece.times)));
      return false;
    });
    finest_tick = std::min(finest_tick, events.resolution * change.scale * unit);
  }
  if (options.time && !recorded.empty()) {
    const double start = recorded.front().min;
    const auto part = wanted_part(header, (recorded.back().max - start) * unit, *options.time);
    recorded = common_to(recorded, {{start + part.min / unit, start + part.max / unit}});
  }
  if (recorded.empty())
    throw InputError("{}: has no good times in the part that is asked for", header.path);

  const Bounds<double> extent{recorded.front().min, recorded.back().max};
  const double span = (extent.max - extent.min) * unit;
  double tsamp = options.shortest_period
                     ? fine_step(span, *options.shortest_period)
                     : std::max(fine_step(span, std::min(kDefaultShortestPeriod, span / 24)),
                                span / kMostDefaultSamples);
  tsamp = options.tsamp.value_or(std::max(tsamp, finest_tick / 2));
  if (!(tsamp > 0)) throw InputError("{}: tsamp is {:g}; it must be over 0", header.path, tsamp);
  header.format = lists.size() > 1 ? kJoinedEvents : kEventsFormat;

  std::optional<EventPoints> found;
  const double point_step = span / kStepsOfEvents;
  const auto points = [&]() -> EventPoints& {
    if (found) return *found;
    return found.emplace(read_event_points(header.path, placed_from(lists, extent.min, point_step),
                                           options.energy, span / point_step + 1));
  };
  const auto is_sparse = [&] {
    const double samples = span / tsamp;
    if (good_time_in(recorded, extent) * unit < kLeastFill * span) return true;
    if (samples > kCheapSamples && has_fewer_events(lists, samples / kMostSamplesForEvent))
      return true;
    return !lists.front().good && has_fewer_events(lists, kMostHeldForGaps) &&
           exposed_time(points().points) * point_step < kLeastFill * span;
  };
  InputOptions asked = options;
  if (options.tsamp && options.arrangement == Arrangement::points)
    throw InputError("{}: points have no samples, so leave out --tsamp", header.path);
  const bool suits = is_sparse();
  if (options.arrangement == Arrangement::suited && (suits || options.is_folded)) {
    asked.arrangement = !options.tsamp && has_fewer_events(lists, kMostHeldEvents)
                            ? Arrangement::points
                            : Arrangement::grid;
  }
  if (takes_points(opened, suits, asked))
    return hold_events(opened, std::move(points()), axis, extent.min, point_step, options);

  require_room(
      header.path, 4 * span / tsamp * (lists.size() > 1 ? 2 : 1),
      fmt::format("binning {} at {:g} s, for the shortest period,", readable_time(span, 3), tsamp));
  header.shape = {static_cast<Count>(span / tsamp) + 1, tsamp};
  const double step = tsamp / unit;
  for (std::size_t i = 1; i < recorded.size(); ++i) {
    header.padding.push_back(
        {static_cast<Count>(std::ceil((recorded[i - 1].max - extent.min) / step)),
         static_cast<Count>((recorded[i].min - extent.min) / step)});
  }
  keep_long_gaps(header);
  start_at(opened, extent.min, axis);
  opened.add_note(fmt::format("events are counted in samples of {}", readable_time(tsamp, 3)));
  if (lists.front().good) {
    opened.add_note(fmt::format("its good times are {:.3g}% of {}",
                                100 * good_time_in(recorded, extent) * unit / span,
                                readable_time(span, 4)));
  }

  header.load = event_counter(header.path, placed_from(lists, extent.min, tsamp), options.energy);
}

}  // namespace pleat
