#include "clean/series/repeats.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"

namespace pleat {
namespace {

constexpr Count kMostGaps = 64;    // that are tested
constexpr Count kGuesses = 8;      // gaps whose fractions are tried as the period
constexpr Count kMostTurns = 200;  // in such a gap
constexpr Count kNeighbours = 4;   // on each side
/// Tolerances go down from a turn by these powers of 2.
constexpr Bounds<int> kHalvings{3, 20};
/// The logarithms of the sizes and the lengths of faults spread evenly over this much.
constexpr double kFaultSpread = 10;

struct Repetition {
  double period = 0;     // samples
  double tolerance = 0;  // turns
  double gain = -HUGE_VAL;
};

double centre_of(const Event* event) {
  return static_cast<double>(event->samples.begin + event->samples.end) / 2;
}

double span_of(const Event* event) {
  return static_cast<double>(event->samples.size());
}

/// Turns from the nearest whole number. Events are placed only to within `blur` samples.
double misfit(double gap, double period, double blur) {
  const double turns = gap / period;
  const double part = turns - static_cast<double>(static_cast<Count>(turns));
  return std::max(std::min(part, 1 - part), blur / period);
}

/// The powers of 2 by which a positive value is under 1. The C library's call is far slower.
int halvings_in(double value) {
  return 1022 - static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52);
}

/// Of two values being one source's, whose logarithms have this scatter, over their being faults'.
double likeness(double ratio, double scatter) {
  return std::log(kFaultSpread / scatter / std::sqrt(2 * std::numbers::pi)) -
         std::pow(std::log(ratio) / scatter, 2) / 2;
}

/// At the tolerance that makes so many fits least likely. The gap that gave the period says
/// nothing, and nor do those within a turn, as a pulse may be made of several spikes.
Repetition test_period(std::span<const double> gaps, std::size_t source, double period,
                       double blur) {
  std::array<int, kHalvings.max + 1> fits{};
  double count = 0;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (i == source || gaps[i] < period / (1 << kHalvings.min)) continue;
    ++fits[std::clamp(halvings_in(misfit(gaps[i], period, blur)), 0, kHalvings.max)];
    ++count;
  }
  Repetition best{period};
  double fitting = 0;
  for (int halvings = kHalvings.max; halvings >= kHalvings.min; --halvings) {
    if (fits[halvings] == 0) continue;
    fitting += fits[halvings];
    const double tolerance = 1.0 / (1 << halvings);
    if (const double gain = gain_of_hits(fitting, count, 2 * tolerance); gain > best.gain)
      best = {period, tolerance, gain};
  }
  return best;
}

/// Whether the events have one size and one shape. Spikes, which are high for their length, have
/// none.
bool are_alike(std::span<Event* const> events) {
  std::vector<double> lengths;
  std::vector<double> sizes;
  for (const Event* event : events) {
    lengths.push_back(span_of(event));
    sizes.push_back(event->size);
  }
  const double length = median_of(lengths, Middle::upper);
  const double size = median_of(sizes, Middle::upper);
  // One of them stands for the rest, and so gains nothing.
  double gain = -2 * likeness(1, 0.7);
  for (std::size_t i = 0; i < events.size(); ++i)
    gain += likeness(lengths[i] / length, 0.7) + likeness(sizes[i] / size, 0.7);
  return size < std::pow(length / 2, 2) && gain > static_cast<double>(events.size());
}

std::optional<Repetition> find_repetition(std::span<Event* const> events, double longest_period) {
  const Count count = std::min(std::ssize(events) - 1, kMostGaps);
  if (count < 1) return std::nullopt;
  std::vector<double> gaps;
  std::vector<double> lengths;
  for (Count i = 0; i < count; ++i) {
    const Count first = i * (std::ssize(events) - 1) / count;
    gaps.push_back(centre_of(events[first + 1]) - centre_of(events[first]));
    lengths.push_back(span_of(events[first]));
  }
  std::ranges::sort(gaps);
  const double length = median_of(std::move(lengths), Middle::upper);
  const bool is_likely = longest_period > 0 && are_alike(events);
  // Too few pulses for their times to tell are kept if there is one in every turn.
  const double spread = gaps.back() - gaps.front();
  const double evenness =
      static_cast<double>(count - 1) * cost_of(gaps.front() / std::max(2 * spread, length / 2));
  if (spread <= length && gaps.front() > 1.5 * length &&
      (is_shown(evenness) || (longest_period > 0 && count > 1) ||
       (is_likely && gaps.front() <= longest_period)))
    return Repetition{gaps[count / 2], length / gaps.front()};

  Repetition best;
  const Count guesses = std::min(count, kGuesses);
  for (Count guess = 0; guess < guesses; ++guess) {
    const Count source = (2 * guess + 1) * count / (2 * guesses);
    const Count most = std::min(kMostTurns, static_cast<Count>(gaps[source] / length));
    for (Count turns = 1; turns <= most; ++turns) {
      Repetition own =
          test_period(gaps, source, gaps[source] / static_cast<double>(turns), length / 8);
      own.gain -= cost_of(static_cast<double>(guesses * turns * turns));
      if (own.gain > best.gain) best = own;
    }
  }
  // Faults are the likelier by a margin. Being alike makes up for no more than that, as faults of
  // one cause are alike too.
  if (!is_shown(best.gain - (is_likely ? 0 : kMargin)) &&
      !(is_likely && count == 2 && best.gain > 0))
    return std::nullopt;
  return best;
}

/// By its distance from a neighbour, unless it is too much larger or sharper than that.
bool follows(const Event& own, const Event& other, const Repetition& train) {
  // Wider than the tolerance that was most telling, so as to take in the stragglers.
  const double tolerance = std::max({std::min(4 * train.tolerance, 1.0 / 16), train.tolerance,
                                     (span_of(&own) + span_of(&other)) / 4 / train.period});
  const double gap = std::abs(centre_of(&other) - centre_of(&own));
  if (2 * gap < train.period || misfit(gap, train.period, 0) > tolerance) return false;
  const double larger = own.kind == Event::Kind::run ? 1 : std::max(own.size / other.size, 1.0F);
  const double sharper = std::max(span_of(&other) / span_of(&own), 1.0);
  return cost_of(0.5 / tolerance) + likeness(larger, 1.5) + likeness(sharper, 1.5) > 0;
}

void mark_trains(std::vector<Event*> left, double longest_period) {
  // Each round takes a source, or a part of a profile. What is left over is no pair.
  for (bool is_first = true;; is_first = false) {
    const std::optional<Repetition> found = find_repetition(left, is_first ? longest_period : 0);
    if (!found) return;
    for (Count i = 0; i < std::ssize(left); ++i) {
      for (Count j = std::max<Count>(0, i - kNeighbours);
           j <= std::min(i + kNeighbours, std::ssize(left) - 1); ++j)
        left[i]->repeats |= follows(*left[i], *left[j], *found);
      left[i]->period = left[i]->repeats ? found->period : 0;
    }
    // A round that takes few would make the time grow as the square of their number.
    const auto before = left.size();
    if (kMostGaps * std::erase_if(left, [](const Event* event) { return event->repeats; }) < before)
      return;
  }
}

}  // namespace

void mark_repeats(std::span<Event> events, double longest_period) {
  const auto left_within = [&](Bounds<Count> lengths) {
    std::vector<Event*> left;
    for (Event& event : events) {
      if (!event.repeats && event.samples.size() >= lengths.min &&
          event.samples.size() < lengths.max)
        left.push_back(&event);
    }
    return left;
  };
  const Count end = events.empty() ? 0 : events.back().samples.end + 1;
  mark_trains(left_within({0, end}), longest_period);
  // Faults between the pulses hide their distances, but seldom have their length.
  const std::size_t count = left_within({0, end}).size();
  for (Count length = 1; length < end; length *= 4) {
    if (std::vector<Event*> left = left_within({length, 16 * length}); left.size() < count)
      mark_trains(std::move(left), 0);
  }
}

std::vector<Event> turns_between(std::span<const Event> events) {
  std::vector<Event> turns;
  for (std::size_t i = 1; i < events.size(); ++i) {
    const Event& last = events[i - 1];
    const double gap = centre_of(&events[i]) - centre_of(&last);
    if (last.period == 0 || events[i].period != last.period || gap > kMostTurns * last.period ||
        misfit(gap, last.period, 0) > 0.25)
      continue;
    const Count count = std::llround(gap / last.period);
    const Count half = (last.samples.size() + events[i].samples.size()) / 4;
    for (Count turn = 1; turn < count; ++turn) {
      const auto centre = static_cast<Count>(centre_of(&last) + gap * static_cast<double>(turn) /
                                                                    static_cast<double>(count));
      turns.push_back({.samples = {centre - half, centre + half + 1}});
    }
  }
  return turns;
}

}  // namespace pleat
