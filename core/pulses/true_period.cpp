#include "pulses/true_period.hpp"

#include <cmath>
#include <numeric>

#include "base/maths/medians.hpp"

namespace pleat::pulses {
namespace {

constexpr Count kMostDivisor = 32;
constexpr double kSlotWidths = 3;  // the least room for each pulse
/// Of the fold's sum: what its single pulses must make up, or else it is a steady source.
constexpr double kLeastInPulses = 0.5;
/// A pulsar with an interpulse has more pulses at half its period too. But they are fainter, or
/// leave no turn empty.
constexpr double kLeastHeight = 1.0 / 3;
constexpr double kLeastEmpty = 0.25;
constexpr double kEmptyTurnSnr = 1.5;
constexpr double kMostChance = 0.02;

/// The times of all the single pulses in the trace that are at least this high.
std::vector<double> find_pulses(const Trace& trace, const PulseMeter& meter, double least) {
  const double width = meter.filter().width();
  std::vector<double> times;
  double best = 0;
  for (Count i = 0; i < static_cast<Count>(4 * trace.length() / width); ++i) {
    const double time = static_cast<double>(i) * width / 4;
    const double snr = meter.snr_at(time);
    if (!(snr >= least)) continue;
    if (times.empty() || time - times.back() > 2 * width) {
      times.push_back(time);
    } else if (snr > best) {
      times.back() = time;
    } else {
      continue;
    }
    best = snr;
  }
  return times;
}

/// Over the chance that `hits` or more of `tries` succeed.
double binomial_bound(double hits, double tries, double chance) {
  return std::exp(std::lgamma(tries + 1) - std::lgamma(hits + 1) - std::lgamma(tries - hits + 1) +
                  hits * std::log(chance));
}

/// With a pulse where the train has one in that turn.
PulseTrain scaled(PulseTrain train, Ratio ratio, Count turn = 0) {
  const double factor =
      static_cast<double>(ratio.numerator) / static_cast<double>(ratio.denominator);
  const double phase = (train.phase + static_cast<double>(turn)) * factor;
  train.period /= factor;
  train.ducy *= factor;
  train.phase = phase - std::floor(phase);
  return train;
}

/// The greatest number of turns that all the single pulses are multiples of apart, if that is no
/// chance and the other turns are empty.
Count period_multiple(std::span<const float> snrs) {
  std::vector<Count> sure;
  Count common = 0;
  for (Count turn = 0; turn < std::ssize(snrs); ++turn) {
    if (!(snrs[turn] >= kSinglePulseSnr)) continue;
    sure.push_back(turn);
    common = std::gcd(common, turn - sure.front());
  }
  if (common < 2 || std::pow(common, 1 - std::ssize(sure)) > kMostChance) return 1;
  WeightedMean others;
  for (Count turn = 0; turn < std::ssize(snrs); ++turn) {
    if ((turn - sure.front()) % common != 0 && !std::isnan(snrs[turn])) others.add(snrs[turn]);
  }
  return others.sum < 3 * std::sqrt(others.count) ? common : 1;
}

Count period_divisor(const Trace& trace, const PulseTrain& train, const PulseMeter& meter,
                     double shortest) {
  std::vector<double> sure;
  double in_pulses = 0;
  double in_all = 0;
  for (const float snr : meter.snrs(trace, train)) {
    if (snr >= kSinglePulseSnr) sure.push_back(snr);
    in_pulses += snr >= kSinglePulseSnr ? snr : 0;
    in_all += std::isnan(snr) ? 0 : snr;
  }
  if (sure.empty() || in_pulses < kLeastInPulses * in_all) return 1;

  const double width = meter.filter().width();
  const std::vector<double> times =
      find_pulses(trace, meter, std::max(kSinglePulseSnr, kLeastHeight * median_of(sure)));
  const auto explained = [&](const PulseTrain& own) {
    return static_cast<double>(std::ranges::count_if(times, [&](double time) {
      return turns_from_pulse(own, time, trace.frame) * own.period < width;
    }));
  };

  Count best = 1;
  double best_count = explained(train);
  for (Count divisor = 2; divisor <= kMostDivisor; ++divisor) {
    const PulseTrain own = scaled(train, {divisor});
    if (own.period < std::max(shortest, kSlotWidths * width)) break;
    const double count = explained(own);
    if (count <= best_count) continue;
    const double others = static_cast<double>(times.size()) - best_count;
    if (binomial_bound(count - best_count, others, 2 * width / own.period) > kMostChance) continue;
    const std::vector<float> snrs = meter.snrs(trace, own);
    const auto empty = std::ranges::count_if(snrs, [](float snr) { return snr < kEmptyTurnSnr; });
    if (static_cast<double>(empty) >= kLeastEmpty * static_cast<double>(snrs.size()))
      best = divisor;
    best_count = count;  // or its multiples would win by their empty turns alone
  }
  return best;
}

}  // namespace

Ratio true_frequency(const Trace& trace, const PulseTrain& train, const PulseMeter& meter,
                     Bounds<double> periods) {
  if (const Count divisor = period_divisor(trace, train, meter, periods.min); divisor > 1)
    return {divisor, 1};
  const Count multiple = period_multiple(meter.snrs(trace, train));
  return {1, train.period * static_cast<double>(multiple) <= periods.max ? multiple : 1};
}

PulseTrain at_frequency(PulseTrain train, Ratio ratio, const Trace& trace,
                        const PulseMeter& meter) {
  const std::vector<float> snrs = meter.snrs(trace, train);
  const auto best = std::ranges::max_element(snrs, {}, [](float snr) { return std::fmax(snr, 0); });
  return scaled(train, ratio, turns_in(trace, train).begin + (best - snrs.begin()));
}

}  // namespace pleat::pulses
