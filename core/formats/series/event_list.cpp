#include "formats/series/event_list.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/time_units.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr double kDefaultShortestPeriod = 0.1;  // seconds, as in the default ranges
constexpr double kMostDefaultSamples = 1 << 25;
constexpr Count kFewestEvents = 8;
/// Without good-time intervals, a wait is a gap if it is this many times the usual one. Chance
/// gives that once in 1e13 waits.
constexpr double kGapWaits = 30;
constexpr std::size_t kMostTrackedGaps = 1 << 20;
/// In samples. A finer clock's ticks leave no pattern that could be found.
constexpr double kHarmlessTick = 1e-4;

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

/// Makes the samples, in which time is counted in samples from the first.
class Binner {
 public:
  Binner(std::string path, EventList events, std::optional<Bounds<double>> energy, double start,
         double step)
      : path_(std::move(path)),
        events_(std::move(events)),
        energy_(energy),
        start_(start),
        step_(step) {}

  double operator()(std::span<float> samples) const {
    const std::vector<Bounds<double>> stated = good_places(std::ssize(samples));
    const double total = count(stated, samples);
    const std::vector<Bounds<double>> good = events_.good ? stated : between_gaps(samples);
    double exposure = 0;
    for (const auto& [from, to] : good) exposure += to - from;
    const double rate = total / exposure;

    // A sample that was partly observed is made up with the mean rate.
    Count next = 0;
    for (const auto& [from, to] : good) {
      const auto first = static_cast<Count>(from);
      const auto end = std::min(static_cast<Count>(std::ceil(to)), std::ssize(samples));
      for (; next < first; ++next) samples[next] = NAN;
      if (first >= end) continue;
      // Where the interval before ended in this sample, the rest of it was made up already.
      samples[first] +=
          static_cast<float>(rate * (from - static_cast<double>(first) - (next > first ? 1 : 0)));
      samples[end - 1] += static_cast<float>(rate * (static_cast<double>(end) - to));
      next = end;
    }
    std::fill(samples.begin() + next, samples.end(), NAN);
    return 0;
  }

 private:
  [[nodiscard]] std::vector<Bounds<double>> good_places(Count samples) const {
    const auto end = static_cast<double>(samples);
    if (!events_.good) return {{0, end}};
    std::vector<Bounds<double>> places;
    for (const auto& [from, to] : *events_.good)
      places.push_back(
          {std::min((from - start_) / step_, end), std::min((to - start_) / step_, end)});
    return places;
  }

  /// Returns the sum. Events are spread over their clock's tick, or it would beat with the samples.
  double count(std::span<const Bounds<double>> good, std::span<float> samples) const {
    std::ranges::fill(samples, 0.0F);
    const double tick = events_.resolution / step_;
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every reading must be the same
    std::uniform_real_distribution<float> spread(-0.5F, 0.5F);
    Bounds<double> current = good.front();
    double total = 0;
    Count kept = 0;
    events_.read([&](const Events& piece) {
      for (std::size_t i = 0; i < piece.times.size(); ++i) {
        if (energy_ && !(piece.energies[i] >= energy_->min && piece.energies[i] <= energy_->max))
          continue;
        const double place =
            (piece.times[i] - start_) / step_ + (tick > kHarmlessTick ? tick * spread(random) : 0);
        if (!(place >= current.min && place < current.max)) {
          const auto found = std::ranges::upper_bound(good, place, {}, &Bounds<double>::max);
          if (found == good.end() || !(place >= found->min)) continue;
          current = *found;
        }
        const double weight = piece.weights.empty() ? 1 : piece.weights[i];
        if (!std::isfinite(weight)) continue;
        samples[static_cast<Count>(place)] += static_cast<float>(weight);
        total += weight;
        ++kept;
      }
      return true;
    });
    if (kept < kFewestEvents) {
      throw InputError(
          "{}: only {} events lie in its good times{}", path_, kept,
          energy_ ? " and in the range of --energy, which is in the units of the column" : "");
    }
    return total;
  }

  static std::vector<Bounds<double>> between_gaps(std::span<const float> samples) {
    const auto for_waits = [&](const auto& visit) {
      for (Count i = 0, last = -1; i < std::ssize(samples); ++i) {
        if (samples[i] != 0)
          visit(static_cast<double>(std::exchange(last, i)), static_cast<double>(i));
      }
    };
    // Gaps lengthen the mean wait, so it is taken again without those that were found.
    double longest = HUGE_VAL;
    for (int round = 0; round < 4; ++round) {
      double sum = 0;
      double waits = 0;
      for_waits([&](double from, double to) {
        if (to - from > longest) return;
        sum += to - from;
        ++waits;
      });
      longest = kGapWaits * sum / waits;
    }
    std::vector<Bounds<double>> good{{0, static_cast<double>(samples.size())}};
    for_waits([&](double from, double to) {
      if (!(to - from > longest) || good.size() == kMostTrackedGaps) return;
      good.push_back({to, std::exchange(good.back().max, from + 1)});
    });
    return good;
  }

  std::string path_;
  EventList events_;
  std::optional<Bounds<double>> energy_;
  double start_;
  double step_;
};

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

void bin_events(OpenedSeries& opened, EventList events, const InputOptions& options) {
  SeriesHeader& header = opened.header;
  if (events.good && events.good->empty()) throw InputError("{}: has no good times", header.path);
  const Bounds<double> extent =
      events.good ? Bounds<double>{events.good->front().min, events.good->back().max}
                  : extent_of(events);
  if (!(extent.max > extent.min))
    throw InputError("{}: has no two events at different times", header.path);
  events.read([&](const Events& piece) {
    events.resolution = std::max(events.resolution, tick_of(waits_between(piece.times)));
    return false;
  });

  const double unit = events.axis.unit.value_or(1);
  const double span = (extent.max - extent.min) * unit;
  double tsamp = options.shortest_period
                     ? fine_step(span, *options.shortest_period)
                     : std::max(fine_step(span, std::min(kDefaultShortestPeriod, span / 24)),
                                span / kMostDefaultSamples);
  tsamp = options.tsamp.value_or(std::max(tsamp, events.resolution * unit / 2));
  if (!(tsamp > 0)) throw InputError("{}: tsamp is {:g}; it must be over 0", header.path, tsamp);
  require_room(
      header.path, 4 * span / tsamp,
      fmt::format("binning {} at {:g} s, for the shortest period,", readable_time(span, 3), tsamp));
  header.shape = {static_cast<Count>(span / tsamp) + 1, tsamp};
  header.format = kEventsFormat;
  const double step = tsamp / unit;
  for (std::size_t i = 1; events.good && i < events.good->size(); ++i) {
    header.padding.push_back(
        {static_cast<Count>(std::ceil(((*events.good)[i - 1].max - extent.min) / step)),
         static_cast<Count>(((*events.good)[i].min - extent.min) / step)});
  }
  keep_long_gaps(header);
  start_at(opened, extent.min, events.axis);
  opened.note +=
      fmt::format("{}events are counted in samples of {}",
                  opened.note.empty() ? header.path + ": " : "; ", readable_time(tsamp, 3));
  header.load = Binner(header.path, std::move(events), options.energy, extent.min, step);
}

}  // namespace pleat
