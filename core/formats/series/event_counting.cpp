#include "formats/series/event_counting.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <random>

#include "base/errors.hpp"
#include "base/log.hpp"

// Time is counted in samples from the first.
namespace pleat {
namespace {

constexpr Count kFewestEvents = 8;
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

GoodTimes between_gaps(std::span<const float> samples, Bounds<double> recorded) {
  const auto for_waits = [&](const auto& visit) {
    for (Count i = 0, last = static_cast<Count>(recorded.min) - 1; i < std::ssize(samples); ++i) {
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
  GoodTimes good{recorded};
  double last = recorded.min;
  for_waits([&](double from, double to) {
    last = to;
    if (!(to - from > longest) || good.size() == kMostTrackedGaps) return;
    good.push_back({to, std::exchange(good.back().max, from + 1)});
  });
  if (recorded.max - last > longest) good.back().max = last + 1;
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
class Counting {
 public:
  Counting(std::optional<Bounds<double>> energy, std::span<float> samples)
      : energy_(energy), samples_(samples), end_(static_cast<double>(samples.size())) {
    std::ranges::fill(samples_, 0.0F);
  }

  void add(const PlacedEvents& list) {
    const EventList& events = list.events;
    std::vector<Chip> chips{{events.good ? places_of(*events.good, list) : GoodTimes{{0, end_}}}};
    std::vector<double> numbers;  // of the others
    for (const auto& [number, good] : events.good_by_chip) {
      numbers.push_back(number);
      chips.push_back({places_of(good, list)});
    }
    // Its gaps show only in its own counts.
    std::vector<float> own(!events.good && all > 0 ? samples_.size() : 0);
    count(list, numbers, chips, own.empty() ? samples_ : own);
    if (!events.good) chips.front().good = between_gaps(own.empty() ? samples_ : own, {0, end_});
    for (std::size_t i = 0; i < own.size(); ++i) samples_[i] += own[i];
    std::ranges::move(chips, std::back_inserter(chips_));
  }

  void fill_gaps() {
    std::erase_if(chips_, [](const Chip& chip) { return chip.total == 0; });
    GoodTimes recorded;
    for (const Chip& chip : chips_) {
      const double rate = chip.total / good_time_in(chip.good, {0, end_});
      for_gaps(chip.good, end_, [&](Bounds<double> gap) { add_rate(rate, gap, samples_); });
      recorded = either_of(std::move(recorded), chip.good);
    }
    for_gaps(recorded, end_, [&](Bounds<double> gap) {
      for (auto i = static_cast<Count>(std::ceil(gap.min)); i < static_cast<Count>(gap.max); ++i)
        samples_[i] = NAN;
    });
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
             std::span<float> counts) {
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
        counts[static_cast<Count>(place)] += static_cast<float>(weight);
        chip.total += weight;
        ++kept;
      }
      return true;
    });
  }

  std::optional<Bounds<double>> energy_;
  std::span<float> samples_;
  double end_;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): every reading must be the same
  std::vector<Chip> chips_;
};

}  // namespace

std::function<double(std::span<float>)> event_counter(std::string path,
                                                      std::vector<PlacedEvents> lists,
                                                      std::optional<Bounds<double>> energy) {
  return [path = std::move(path), lists = std::move(lists), energy,
          told = std::make_shared<std::once_flag>()](std::span<float> samples) {
    Counting counting(energy, samples);
    for (const PlacedEvents& list : lists) counting.add(list);
    if (counting.kept < kFewestEvents) {
      throw InputError(
          "{}: only {} events lie in its good times{}", path, counting.kept,
          energy ? " and in the range of --energy, which is in the units of the column" : "");
    }
    counting.fill_gaps();
    std::call_once(*told, [&] {
      log::info("{}: {}", path, kept_text(counting.kept, counting.all, "events"));
    });
    return 0.0;
  };
}

}  // namespace pleat
