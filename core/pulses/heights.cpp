#include "pulses/heights.hpp"

#include <map>
#include <numbers>
#include <numeric>
#include <utility>
#include <vector>

#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"

namespace pleat::pulses {
namespace {

/// A source's pulses.
struct Population {
  double on_share = 1;  // of the turns
  double mean = 0;      // S/N, of those
  double scatter = 0;   // of the logarithms of their heights
};

constexpr Bounds<double> kScatters{0.1, 1.2};
constexpr double kHeightStep = kScatters.min;  // of the logarithm, in the sum over heights
/// Strays that all the turns hold, on average.
constexpr double kStrays = 0.1;
constexpr double kBroadDucy = 0.05;
/// A reading is that low only where something else lies beside the pulse.
constexpr double kLowestSnr = -3;

double gaussian(double deviate) {
  return std::exp(-deviate * deviate / 2) / std::sqrt(2 * std::numbers::pi);
}

/// Highest first.
std::vector<float> present_in(std::span<const float> snrs) {
  std::vector<float> present;
  std::ranges::copy_if(snrs, std::back_inserter(present),
                       [](float snr) { return std::isfinite(snr); });
  std::ranges::sort(present, std::greater());
  return present;
}

double sum_of(std::span<const float> snrs) {
  return std::accumulate(snrs.begin(), snrs.end(), 0.0);
}

/// Readings, shared between the nearest of some fixed values, so that the work does not grow with
/// their number. Each adds the same roundings whichever others it is with.
class Readings {
 public:
  /// For means from `least` up.
  Readings(std::span<const float> snrs, double least)
      : count_(static_cast<double>(snrs.size())), first_(std::log(least) - 4 * kScatters.max) {
    // Steps of 0.1 in S/N, which grow to 2.5% of it.
    std::map<double, double> shares;
    for (const float snr : snrs) {
      const double place = 40 * std::asinh(std::max<double>(snr, kLowestSnr) / 4);
      shares[std::floor(place)] += 1 - (place - std::floor(place));
      shares[std::floor(place) + 1] += place - std::floor(place);
    }
    heights_ = static_cast<Count>((std::log(2.0 * snrs.front() + 10) - first_) / kHeightStep);
    for (const auto& [place, count] : shares) {
      Value& own = values_.emplace_back(Value{4 * std::sinh(place / 40), count});
      for (Count i = 0; i < heights_; ++i) {
        const double height = std::exp(first_ + kHeightStep * static_cast<double>(i));
        const double sigma = std::hypot(1, kHeightStep * height);
        own.densities.push_back(gaussian((own.snr - height) / sigma) / sigma);
      }
    }
  }

  [[nodiscard]] double gain(const Population& source) const {
    const auto [on_share, mean, scatter] = source;
    std::vector<double> chances(heights_);
    const double middle = std::log(mean) - scatter * scatter / 2;
    for (Count i = 0; i < heights_; ++i) {
      chances[i] = on_share * kHeightStep / scatter *
                   gaussian((first_ + kHeightStep * static_cast<double>(i) - middle) / scatter);
    }
    double gain = -kStrays;
    for (const Value& own : values_) {
      // Strays are spread evenly in the logarithm of their S/N, from 1 to e^10.
      const double density =
          (1 - on_share) * gaussian(own.snr) + (own.snr > 1 ? kStrays / count_ / 10 / own.snr : 0) +
          std::inner_product(chances.begin(), chances.end(), own.densities.begin(), 1e-300);
      gain += own.count * (std::log(density / gaussian(0)) + own.snr * own.snr / 2);
    }
    return gain;
  }

 private:
  struct Value {
    double snr = 0;
    double count = 0;
    std::vector<double> densities;  // by a pulse's true height
  };

  double count_;
  double first_;  // the logarithm of the lowest height
  Count heights_ = 0;
  std::vector<Value> values_;
};

/// The likeliest, after its gain.
std::pair<double, Population> fit_population(std::span<const float> snrs) {
  const std::vector<float> sorted = present_in(snrs);
  const auto count = static_cast<double>(sorted.size());
  const double sum = sum_of(sorted);
  if (sorted.empty() ||
      !(is_shown(gain_of(sum / std::sqrt(count))) || is_shown(gain_of(sorted[0]), count)))
    return {};

  // A mean that is under its own error needs no model.
  const double least = 1 / std::sqrt(count);
  const Readings readings(sorted, least);
  const auto shown = std::ranges::count_if(
      sorted, [&](float snr) { return is_shown(gain_of(snr - sum / count), count); });
  const double without_strays = sum_of(std::span(sorted).subspan(shown));
  std::pair<double, Population> best{-HUGE_VAL, {}};
  const auto improves = [&](Population own) {
    own = {std::clamp(own.on_share, 1 / count, 1.0), std::max(own.mean, least),
           std::clamp(own.scatter, kScatters.min, kScatters.max)};
    // Its scatter is chosen to fit, and so is any share of empty turns.
    const double gain = readings.gain(own) - (own.on_share < 1 ? 2 : 1) * cost_of(std::sqrt(count));
    if (!(gain > best.first + 1e-3)) return false;
    best = {gain, own};
    return true;
  };
  for (const double scatter : {0.2, 0.7}) {
    improves({1, without_strays / count, scatter});
    improves({1, sum / count, scatter});
    improves({0.95, sum / count, scatter});
    for (Count on = std::ssize(sorted) * 2 / 3; on > 0; on /= 2) {
      const auto own = static_cast<double>(on);
      improves({own / count, sum_of(std::span(sorted).first(on)) / own, scatter});
    }
  }
  // Rivals may differ by less than any grid's steps would leave.
  for (int halvings = 1; std::ldexp(1, -halvings) > least / 16; ++halvings) {
    const double step = std::exp(std::ldexp(1, -halvings));
    for (bool moves = true; std::exchange(moves, false);) {
      for (const double factor : {step, 1 / step}) {
        const auto now = [&] { return best.second; };
        moves |= improves({now().on_share * factor, now().mean / factor, now().scatter});
        moves |= improves({now().on_share, now().mean * factor, now().scatter});
        moves |= improves({now().on_share, now().mean, now().scatter * factor});
      }
    }
  }
  return best;
}

}  // namespace

double gain_of_pulses(std::span<const float> snrs) {
  return std::max(fit_population(snrs).first, 0.0);
}

double empty_share(std::span<const float> snrs) {
  return 1 - fit_population(snrs).second.on_share;
}

bool shows_a_pulse(std::span<const float> snrs) {
  const auto turns = static_cast<double>(snrs.size());
  return std::ranges::any_of(snrs, [&](float snr) { return is_shown(gain_of(snr), turns); });
}

bool heights_vary(std::span<const float> snrs) {
  // The noise is itself measured from a few thousand readings, so more say no more.
  constexpr double kMostDraws = 1000;
  Moments heights;
  for (const float snr : snrs) {
    if (std::isfinite(snr)) heights.add(snr);
  }
  return shows_a_pulse(snrs) ||
         is_shown(gain_of_variance(heights.variance(), std::min(heights.count, kMostDraws)));
}

bool rests_on_lone_pulses(std::span<const float> snrs, double ducy, Count strays) {
  const auto is_present = [](float snr) { return std::isfinite(snr); };
  const auto turns = static_cast<double>(std::ranges::count_if(snrs, is_present));
  const double places = turns / ducy;
  const Count shown = std::ranges::count_if(snrs, [&, cost = cost_of(places)](float snr) {
    return is_present(snr) && gain_of(snr) > cost;
  });
  if (shown == 0) return false;
  const std::vector<float> sorted = present_in(snrs);
  // A few bursts at random times also fit some period, if it may have so many empty turns.
  double cost = 2 * shown < std::ssize(sorted) ? cost_of(turns - 2) : 0;
  for (Count i = 1; i <= strays; ++i)
    cost += cost_of(1 + static_cast<double>(shown) / static_cast<double>(i));
  const bool are_strays =
      static_cast<double>(shown - 2) * cost_of(0.5 / ducy) < cost + (strays > 0 ? kMargin : 0);
  const Count lone = are_strays ? shown : std::min<Count>(shown, 2);
  const std::span rest = std::span(sorted).subspan(lone);
  // A broad pulse's variations count as its noise, which hides its lesser turns. Those that hold a
  // good part of what the best ones do are not empty.
  const double least = ducy > kBroadDucy ? 0.25 : 0.5;
  if (sum_of(rest) * static_cast<double>(lone) >
      least * sum_of(std::span(sorted).first(lone)) * static_cast<double>(rest.size()))
    return false;
  // Two pulses leave the number of turns between them to choose, and one the whole period.
  return !is_shown(gain_of_pulses(rest), lone > 1 ? turns * turns : turns * places);
}

}  // namespace pleat::pulses
