#include "formats/joining.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/maths/groups.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/readers.hpp"
#include "formats/series/event_list.hpp"
#include "formats/series/light_curve.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

constexpr double kWidestField = 0.5;  // degrees between the pointings of one mission's instruments

/// The MJD at which its own times are 0. NaN if it has no date.
double zero_of(const SeriesHeader& header) {
  return header.mjd.value_or(NAN) - header.start / kSecondsInDay;
}

bool share_source_and_clock(const SeriesHeader& a, const SeriesHeader& b) {
  return lowercase(a.source) == lowercase(b.source) && a.telescope == b.telescope &&
         a.barycentric == b.barycentric && !(std::abs(zero_of(a) - zero_of(b)) > 1e-4) &&
         !(a.position && b.position && degrees_apart(*a.position, *b.position) > kWidestField);
}

OpenedSeries named_after(const SeriesHeader& first, const std::string& path) {
  OpenedSeries whole{.header = first};
  whole.header.path = whole.header.data_path = path;
  whole.header.padding.clear();
  whole.header.sampling = {};
  whole.header.points.reset();
  return whole;
}

std::vector<JoinedSeries> join_sectors(std::vector<OpenedSeries> parts,
                                       const InputOptions& options) {
  const std::string path = parts.front().header.path;
  std::ranges::sort(parts, {}, [](const OpenedSeries& part) { return part.header.start; });
  std::vector<std::function<TimedValues()>> sectors{parts.front().sector};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const SeriesHeader& before = parts[i - 1].header;
    const SeriesHeader& own = parts[i].header;
    // Those that overlap are of different stars or detectors.
    if (!share_source_and_clock(before, own) ||
        own.start < before.start + before.shape.duration() - 2 * before.shape.tsamp)
      return {};
    sectors.push_back(parts[i].sector);
  }

  OpenedSeries whole = named_after(parts.front().header, path);
  TimeAxis axis{.unit = 1, .is_named = true};
  if (whole.header.mjd) axis.mjd = zero_of(whole.header);
  whole.header.format = kSectors;
  place_on_grid(whole, joined_sectors(sectors), axis, options,
                [sectors] { return joined_sectors(sectors); });
  whole.add_note(fmt::format("{} light curves are searched as one, of {}", parts.size(),
                             readable_time(whole.header.shape.duration(), 4)));
  std::vector<Count> places(parts.size());
  std::iota(places.begin(), places.end(), 0);
  return {{std::move(whole), std::move(places)}};
}

std::vector<double> first_times(const EventList& events) {
  std::vector<double> times;
  events.read([&](const Events& piece) {
    times = piece.times;
    return false;
  });
  std::erase_if(times, [](double time) { return !std::isfinite(time); });
  std::ranges::sort(times);
  return times;
}

/// As a copy does, or a filtered list beside its source. Their noise would count twice.
bool share_events(const EventList& first, const EventList& second) {
  if (first.instrument != second.instrument) return false;
  const std::vector<double> a = first_times(first);
  const std::vector<double> b = first_times(second);
  if (a.empty() || b.empty()) return false;
  const auto within = [](const std::vector<double>& own, const std::vector<double>& other) {
    return std::ranges::upper_bound(own, other.back()) -
           std::ranges::lower_bound(own, other.front());
  };
  std::vector<double> common;
  std::ranges::set_intersection(a, b, std::back_inserter(common));
  return 2 * std::ssize(common) >= std::min(within(a, b), within(b, a));
}

bool are_simultaneous(const SeriesHeader& a, const SeriesHeader& b) {
  return share_source_and_clock(a, b) && a.start < b.start + b.shape.duration() &&
         b.start < a.start + a.shape.duration();
}

std::vector<JoinedSeries> join_events(std::span<const OpenedSeries> parts,
                                      const InputOptions& options) {
  Groups groups(std::ssize(parts));
  std::vector<Count> taken;
  for (Count i = 0; i < std::ssize(parts); ++i) {
    if (!parts[i].events) continue;
    std::vector<Count> together = taken;
    std::erase_if(together, [&](Count other) {
      return !are_simultaneous(parts[i].header, parts[other].header);
    });
    if (std::ranges::any_of(together, [&](Count other) {
          return share_events(*parts[i].events, *parts[other].events);
        }))
      continue;
    for (const Count other : together) groups.join(i, other);
    taken.push_back(i);
  }

  std::vector<JoinedSeries> joined;
  for (const Count first : taken) {
    std::vector<Count> places = taken;
    std::erase_if(places, [&](Count own) { return groups.first_of(own) != first; });
    if (places.size() < 2) continue;
    std::vector<EventList> lists;
    lists.reserve(places.size());
    for (const Count place : places) lists.push_back(*parts[place].events);
    OpenedSeries whole = named_after(parts[first].header, parts[first].header.path);
    bin_events(whole, std::move(lists), options);
    whole.add_note(fmt::format("{} simultaneous event lists are added", places.size()));
    joined.push_back({std::move(whole), std::move(places)});
  }
  return joined;
}

}  // namespace

std::vector<JoinedSeries> join_series(const std::vector<std::string>& paths,
                                      const InputOptions& options) {
  if (paths.size() < 2 || is_channelised(paths.front(), options)) return {};
  InputOptions uncut = options;
  uncut.time.reset();
  std::vector<OpenedSeries> parts(paths.size());
  bool has_opened = false;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    try {
      parts[i] = open_series(paths[i], uncut);
    } catch (const InputError&) {
      continue;  // it is then opened by itself, which gives the message
    }
    // Thousands of a beam's series are not opened twice for this.
    if (!std::exchange(has_opened, true) && !parts[i].sector && !parts[i].events) return {};
  }
  const auto is_sector = [](const OpenedSeries& part) { return bool(part.sector); };
  return std::ranges::all_of(parts, is_sector) ? join_sectors(std::move(parts), options)
                                               : join_events(parts, options);
}

}  // namespace pleat
