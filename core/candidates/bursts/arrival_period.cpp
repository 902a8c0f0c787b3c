// Two arrivals, which are m turns apart, fix a period and its phase. If the others are random, each
// then lies within e turns of a pulse by a chance of 2 e. The least of those chances, times the
// number of ways to get it, bounds the false-alarm chance. A period of m turns counts m times, so
// that a long one does not pay for all the short ones.
#include "candidates/bursts/arrival_period.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/maths/moments.hpp"

namespace pleat::bursts {
namespace {

constexpr Count kMostTurns = 20'000;
constexpr Count kAnchors = 2;  // at each end, as the first or the last may be a stray

struct Lattice {
  double log_chance = HUGE_VAL;
  double period = 0;
  double epoch = 0;
  double tolerance = 0;  // turns
};

double turns_off(double time, double epoch, double period) {
  const double turns = (time - epoch) / period;
  return std::abs(turns - std::floor(turns + 0.5));
}

Lattice best_lattice(std::span<const double> times, double error, double shortest) {
  const Count count = std::ssize(times);
  const Count others = count - 2;
  std::vector<double> log_ways{0};  // to choose so many of the others
  for (Count k = 1; k <= others; ++k)
    log_ways.push_back(log_ways.back() +
                       std::log(static_cast<double>(others - k + 1) / static_cast<double>(k)));
  // The fewer strays, the likelier. The inverses of these weights add up to under 1.
  for (Count strays = 0; strays < others; ++strays)
    log_ways[others - strays] += std::log(static_cast<double>((strays + 1) * (strays + 2)));

  Lattice best;
  double pairs = 0;
  std::vector<double> misses;
  for (Count first = 0; first < kAnchors; ++first) {
    for (Count last = std::max(first + 1, count - kAnchors); last < count; ++last, ++pairs) {
      const double gap = times[last] - times[first];
      const double most = std::min<double>(gap / shortest, kMostTurns);
      for (Count turns = 1; static_cast<double>(turns) <= most; ++turns) {
        const double period = gap / static_cast<double>(turns);
        misses.clear();
        for (Count i = 0; i < count; ++i) {
          if (i != first && i != last) misses.push_back(turns_off(times[i], times[first], period));
        }
        std::ranges::sort(misses);
        const double log_tries = std::log(static_cast<double>(turns) * (1 + std::log(most)));
        for (Count k = 1; k <= others && misses[k - 1] < 0.25; ++k) {
          const double tolerance = std::max(misses[k - 1], error / period);
          const double log_chance =
              log_tries + log_ways[k] + static_cast<double>(k) * std::log(2 * tolerance);
          if (log_chance < best.log_chance) best = {log_chance, period, times[first], tolerance};
        }
      }
    }
  }
  best.log_chance += std::log(pairs);
  return best;
}

/// By least squares. Pulses wander by more than their errors, so all count alike.
void fit_line(std::span<const Measurement> times, double error, ArrivalPeriod& found) {
  const auto offset_of = [&](Count i) {
    return std::remainder(times[i].value - found.epoch, found.period.value);
  };
  Moments turns;
  Moments offsets;
  double products = 0;
  for (const Count i : found.places) {
    const double turn = std::round((times[i].value - found.epoch) / found.period.value);
    turns.add(turn);
    offsets.add(offset_of(i));
    products += turn * offset_of(i);
  }
  const double slope =
      (products - turns.sum * offsets.sum / turns.count) / turns.squares_about_mean();
  const double left = offsets.squares_about_mean() - slope * slope * turns.squares_about_mean();
  found.scatter = std::sqrt(std::max(left / (turns.count - 2), error * error));
  found.epoch += (offsets.sum - slope * turns.sum) / turns.count;
  found.period = {found.period.value + slope,
                  found.scatter / std::sqrt(turns.squares_about_mean())};
}

}  // namespace

std::optional<ArrivalPeriod> period_of_arrivals(std::span<const Measurement> times,
                                                double shortest) {
  std::vector<Count> places;
  std::vector<double> apart;
  WeightedMean variance;
  for (Count i = 0; i < std::ssize(times); ++i) {
    if (i > 0 && times[i].value - times[i - 1].value < shortest) continue;
    places.push_back(i);
    apart.push_back(times[i].value);
    variance.add(std::pow(times[i].error, 2));
  }
  if (places.size() < 3) return std::nullopt;
  const double error = std::sqrt(variance.mean());
  const Lattice lattice = best_lattice(apart, error, shortest);
  if (lattice.period == 0) return std::nullopt;

  // Wider than the tolerance that was most telling, so as to take in the stragglers.
  const double tolerance =
      std::max(std::min(3 * lattice.tolerance, 0.05), 1.001 * lattice.tolerance);
  std::erase_if(places, [&](Count i) {
    return turns_off(times[i].value, lattice.epoch, lattice.period) > tolerance;
  });
  ArrivalPeriod found{.period = {lattice.period},
                      .epoch = lattice.epoch,
                      .places = std::move(places),
                      .log10_false_alarm = std::min(lattice.log_chance / std::numbers::ln10, 0.0)};
  fit_line(times, error, found);
  return found;
}

}  // namespace pleat::bursts
