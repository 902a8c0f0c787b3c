#pragma once

#include <cmath>

#include "base/parallel.hpp"
#include "pulses/trace.hpp"

namespace pleat::pulses {

/// measure(time) at the pulse of each of turns_in(), on several threads.
auto at_each_pulse(const Trace& trace, const PulseTrain& train, const auto& measure) {
  constexpr Count kTurnsInPiece = 1 << 13;
  const Interval turns = turns_in(trace, train);
  std::vector<decltype(measure(0.0))> all(std::max<Count>(turns.size(), 0));
  in_pieces(std::ssize(all), kTurnsInPiece, [&](Interval piece) {
    for (Count i = piece.begin; i < piece.end; ++i)
      all[i] = measure(arrival(train, static_cast<double>(turns.begin + i), trace.frame));
  });
  return all;
}

/// A boxcar as wide as one pulse, less the level on both sides of it, so that drifts do not count.
/// Sizes are in seconds.
class PulseFilter {
 public:
  struct Reading {
    double height = 0;
    double weight = 0;  // 1 over the height's variance, where a coadd has 1; 0 with too few data
  };

  /// For values that are `tsamp` apart.
  PulseFilter(const PulseTrain& train, double tsamp);

  [[nodiscard]] double width() const { return 2 * half_; }
  /// The sums have their own `tsamp`, which need not be the constructor's.
  [[nodiscard]] Reading at(const RunningSum& sums, double tsamp, double time) const;

 private:
  double half_;
  double near_;  // from the middle to where the level is taken
  double far_;
};

/// A pulse that shows by itself, but is not on a train.
struct OtherPulse {
  double phase = 0;  // turns after the train's pulse
  double snr = 0;
};

/// Measures single pulses of one width in a trace.
class PulseMeter {
 public:
  PulseMeter(const Trace& trace, const PulseTrain& train)
      : PulseMeter(trace, train, RunningSum(trace.values)) {}
  /// With the sums that another meter has of the same trace.
  PulseMeter(const Trace& trace, const PulseTrain& train, RunningSum sums);

  [[nodiscard]] const RunningSum& sums() const { return sums_; }
  [[nodiscard]] const PulseFilter& filter() const { return filter_; }
  [[nodiscard]] PulseFilter::Reading at(double time) const {
    return filter_.at(sums_, tsamp_, time);
  }
  /// NaN where there are too few data, or no noise.
  [[nodiscard]] double snr(const PulseFilter::Reading& reading) const;
  [[nodiscard]] double snr_at(double time) const { return snr(at(time)); }
  /// For each turn that turns_in() gives.
  [[nodiscard]] std::vector<float> snrs(const Trace& trace, const PulseTrain& train) const;
  /// By rising phase.
  [[nodiscard]] std::vector<OtherPulse> other_pulses(const Trace& trace,
                                                     const PulseTrain& train) const;
  /// Of the readings between the pulses; NaN if they leave no room.
  [[nodiscard]] double skew() const { return skew_; }

 private:
  RunningSum sums_;
  double tsamp_;
  PulseFilter filter_;
  double sigma_ = 0;  // of a height whose weight is 1, as measured away from the pulses
  double skew_ = NAN;
};

/// Sets its list of pulses, their number, and the share of empty turns.
void describe_pulses(std::span<const float> snrs, Refinement& refined);

}  // namespace pleat::pulses
