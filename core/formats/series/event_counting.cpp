#include "formats/series/event_counting.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/log.hpp"

// Time is counted in samples, or the steps of points, from the first.
namespace pleat {
namespace {

/// Without good-time intervals, a wait is a gap if it is this many times the usual one. Chance
/// gives that once in 1e13 waits.
constexpr double kGapWaits = 30;
constexpr std::size_t kMostTrackedGaps = 1 << 20;
/// In samples. A finer clock's ticks leave no pattern that could be found.
constexpr double kHarmlessTick = 1e-4;

/// Or all those of an instrument that have no good times of their own.
struct Chip {
  GoodTimes good;
  double total = 0;        // of its events' weights
  Bounds<double> current;  // the interval of its last event

  bool was_recording(double place) {
    if (place >= current.min && place < current.max) return true;
    const auto found = std::ranges::upper_bound(good, place, {}, &Bounds<double>::max);
    if (found == good.end() || !(place >= found->min)) return false;
    current = *found;
    return true;
  }
};

/// for_places(visit) goes through those of the events, in order. A stretch reaches `margin` usual
/// waits beyond its events.
GoodTimes between_gaps(const auto& for_places, Bounds<double> recorded, double margin) {
  const auto for_waits = [&](const auto& visit) {
    double last = recorded.min - 1;
    for_places([&](double place) { visit(std::exchange(last, place), place); });
  };
  // Gaps lengthen the mean wait, so it starts from the geometric mean, and is taken again without
  // the gaps that were found.
  double logs = 0;
  double all = 0;
  for_waits([&](double from, double to) {
    logs += std::log(std::max(to - from, 1.0));
    ++all;
  });
  double usual = 2 * std::exp(logs / all);
  for (int round = 0; round < 3; ++round) {
    double sum = 0;
    double waits = 0;
    for_waits([&](double from, double to) {
      if (to - from > kGapWaits * usual) return;
      sum += to - from;
      ++waits;
    });
    usual = std::max(sum / waits, 1.0);
  }
  margin *= usual;
  GoodTimes good{recorded};
  double last = recorded.min;
  for_waits([&](double from, double to) {
    last = to;
    if (!(to - from > kGapWaits * usual) || good.size() == kMostTrackedGaps) return;
    good.push_back({to - margin, std::exchange(good.back().max, from + 1 + margin)});
  });
  if (recorded.max - last > kGapWaits * usual) good.back().max = last + 1 + margin;
  return in_order_and_apart(std::move(good));
}

void add_rate(double rate, Bounds<double> span, std::span<float> samples) {
  for (auto i = static_cast<Count>(span.min); static_cast<double>(i) < span.max; ++i) {
    const auto from = static_cast<double>(i);
    samples[i] +=
        static_cast<float>(rate * (std::min(from + 1, span.max) - std::max(from, span.min)));
  }
}

/// Calls `visit` with each stretch from 0 to `end` that is not good.
void for_gaps(const GoodTimes& good, double end, const auto& visit) {
  double from = 0;
  for (const Bounds<double>& own : good) {
    if (own.min > from) visit(Bounds<double>{from, own.min});
    from = own.max;
  }
  if (end > from) visit(Bounds<double>{from, end});
}

/// One reading of the events.
class EventReading {
 public:
  EventReading(std::optional<Bounds<double>> energy, double end) : energy_(energy), end_(end) {}

  /// Calls take(place, weight) for each event that counts. Returns the list's chips.
  std::vector<Chip> read(const PlacedEvents& list, const auto& take) {
    const EventList& events = list.events;
    std::vector<Chip> chips{{events.good ? places_of(*events.good, list) : GoodTimes{{0, end_}}}};
    std::vector<double> numbers;  // of the others
    for (const auto& [number, good] : events.good_by_chip) {
      numbers.push_back(number);
      chips.push_back({places_of(good, list)});
    }
    count(list, numbers, chips, take);
    return chips;
  }

  void require_events(const std::string& path) const {
    if (kept >= kFewestPoints) return;
    throw InputError(
        "{}: only {} events lie in its good times{}", path, kept,
        energy_ ? " and in the range of --energy, which is in the units of the column" : "");
  }

  Count all = 0;
  Count kept = 0;

 private:
  [[nodiscard]] GoodTimes places_of(GoodTimes good, const PlacedEvents& list) const {
    for (auto& [from, to] : good) {
      from = (from - list.start) / list.step;
      to = (to - list.start) / list.step;
    }
    return common_to(good, {{0, end_}});
  }

  /// Events are spread over their clock's tick, or it would beat with the samples.
  void count(const PlacedEvents& list, std::span<const double> numbers, std::span<Chip> chips,
             const auto& take) {
    const double tick = list.events.resolution / list.step;
    std::uniform_real_distribution<float> spread(-0.5F, 0.5F);
    list.events.read([&](const Events& piece) {
      all += std::ssize(piece.times);
      for (std::size_t i = 0; i < piece.times.size(); ++i) {
        if (energy_ && !(piece.energies[i] >= energy_->min && piece.energies[i] <= energy_->max))
          continue;
        const double place = (piece.times[i] - list.start) / list.step +
                             (tick > kHarmlessTick ? tick * spread(random_) : 0);
        const auto number =
            numbers.empty() ? numbers.end() : std::ranges::find(numbers, piece.chips[i]);
        Chip& chip = chips[number == numbers.end() ? 0 : number - numbers.begin() + 1];
        const double weight = piece.weights.empty() ? 1 : piece.weights[i];
        if (!chip.was_recording(place) || !std::isfinite(weight)) continue;
        take(place, weight);
        chip.total += weight;
        ++kept;
      }
      return true;
    });
  }

  std::optional<Bounds<double>> energy_;
  double end_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every reading must be the same
};

void fill_gaps(std::span<const Chip> chips, std::span<float> samples) {
  const auto end = static_cast<double>(samples.size());
  GoodTimes recorded;
  for (const Chip& chip : chips) {
    if (chip.total == 0) continue;
    const double rate = chip.total / good_time_in(chip.good, {0, end});
    for_gaps(chip.good, end, [&](Bounds<double> gap) { add_rate(rate, gap, samples); });
    recorded = either_of(std::move(recorded), chip.good);
  }
  for_gaps(recorded, end, [&](Bounds<double> gap) {
    for (auto i = static_cast<Count>(std::ceil(gap.min)); i < static_cast<Count>(gap.max); ++i)
      samples[i] = NAN;
  });
}

/// Each chip adds its mean rate while it records.
std::vector<LiveTime> exposures_of(std::span<const Chip> chips, double end) {
  std::map<double, std::pair<int, double>> changes;  // by place: in the chips, and in the rate
  for (const Chip& chip : chips) {
    const double rate = chip.total / good_time_in(chip.good, {0, end});
    for (const auto& [from, to] : chip.total > 0 ? chip.good : GoodTimes()) {
      changes[from] = {changes[from].first + 1, changes[from].second + rate};
      changes[to] = {changes[to].first - 1, changes[to].second - rate};
    }
  }
  std::vector<LiveTime> exposures;
  int recording = 0;
  LiveTime own;
  for (const auto& [place, change] : changes) {
    if (recording > 0) exposures.push_back({own.from, place, own.rate});
    recording += change.first;
    own = {.from = place, .rate = recording > 0 ? own.rate + change.second : 0};
  }
  return exposures;
}

struct Event {
  double place = 0;
  double weight = 0;
};

/// Without good times, it is taken to have recorded between its gaps. An event or two by
/// themselves are strays, and would only lengthen the span.
void find_good_times(std::vector<Event>& events, Chip& chip, double end) {
  constexpr Count kFewestInStretch = 3;
  const auto for_places = [&](const auto& visit) {
    for (const Event& own : events) visit(own.place);
  };
  chip = {between_gaps(for_places, {0, end}, 1)};
  std::erase_if(chip.good, [&](const Bounds<double>& own) {
    return std::ranges::lower_bound(events, own.max, {}, &Event::place) -
               std::ranges::lower_bound(events, own.min, {}, &Event::place) <
           kFewestInStretch;
  });
  std::erase_if(events, [&](const Event& own) { return !chip.was_recording(own.place); });
  for (const Event& own : events) chip.total += own.weight;
}

}  // namespace

std::function<double(std::span<float>)> event_counter(std::string path,
                                                      std::vector<PlacedEvents> lists,
                                                      std::optional<Bounds<double>> energy) {
  return [path = std::move(path), lists = std::move(lists), energy,
          told = std::make_shared<std::once_flag>()](std::span<float> samples) {
    const auto end = static_cast<double>(samples.size());
    std::ranges::fill(samples, 0.0F);
    EventReading reading(energy, end);
    std::vector<Chip> chips;
    for (const PlacedEvents& list : lists) {
      // Its gaps show only in its own counts.
      std::vector<float> own(!list.events.good && reading.all > 0 ? samples.size() : 0);
      const std::span<float> counts = own.empty() ? samples : own;
      std::vector<Chip> more = reading.read(list, [&](double place, double weight) {
        counts[static_cast<Count>(place)] += static_cast<float>(weight);
      });
      const auto for_places = [&](const auto& visit) {
        for (std::size_t i = 0; i < counts.size(); ++i) {
          if (counts[i] != 0) visit(static_cast<double>(i));
        }
      };
      if (!list.events.good) more.front().good = between_gaps(for_places, {0, end}, 0);
      for (std::size_t i = 0; i < own.size(); ++i) samples[i] += own[i];
      std::ranges::move(more, std::back_inserter(chips));
    }
    reading.require_events(path);
    fill_gaps(chips, samples);
    std::call_once(
        *told, [&] { log::info("{}: {}", path, kept_text(reading.kept, reading.all, "events")); });
    return 0.0;
  };
}

EventPoints read_event_points(const std::string& path, std::span<const PlacedEvents> lists,
                              std::optional<Bounds<double>> energy, double end) {
  constexpr double kBytesForEvent = 200;
  EventReading reading(energy, end);
  std::vector<Chip> chips;
  std::vector<Event> all;
  for (const PlacedEvents& list : lists) {
    std::vector<Event> own;
    std::vector<Chip> more = reading.read(list, [&](double place, double weight) {
      if (!(weight > 1e-30 && weight < 1e30)) return;
      if (own.size() == own.capacity()) {
        require_room(path, kBytesForEvent * static_cast<double>(all.size() + own.size()),
                     "holding its events");
      }
      own.push_back({place, weight});
    });
    std::ranges::stable_sort(own, {}, &Event::place);
    if (!list.events.good && !own.empty()) find_good_times(own, more.front(), end);
    std::ranges::inplace_merge(all, all.insert(all.end(), own.begin(), own.end()), {},
                               &Event::place);
    std::ranges::move(more, std::back_inserter(chips));
  }
  reading.require_events(path);
  EventPoints found{{.exposures = exposures_of(chips, end)}, reading.all, reading.kept};
  if (std::ssize(all) < kFewestPoints || found.points.exposures.empty())
    throw InputError("{}: only {} events have a weight, and are no strays", path, all.size());
  for (const auto& [place, weight] : all) {
    found.points.times.push_back(place);
    found.points.values.push_back(weight);
    found.points.weights.push_back(weight * weight);
  }
  return found;
}

}  // namespace pleat
