#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "base/maths/moments.hpp"
#include "base/scratch.hpp"
#include "model/subtraction.hpp"
#include "timing/source_clock.hpp"

namespace pleat::pulses {

/// A series at one DM, in coadds that resolve one candidate's pulses.
struct Trace {
  std::vector<float> values;  // each the mean of its samples, or NaN if they are all missing
  double tsamp = 0;           // seconds
  Frame frame;
  double spectral_index = 0;  // that its sub-bands were weighted by

  [[nodiscard]] double length() const { return static_cast<double>(values.size()) * tsamp; }
  /// Of one coadd's white noise.
  [[nodiscard]] double white_sigma() const;
};

/// Of a sub-band in a fold or a trace. The frequency is in MHz.
inline double weight_at(double frequency, double spectral_index) {
  return std::pow(frequency / 1000, spectral_index);
}

/// Means of `factor` samples, less the first sample that is present.
Trace trace_of(std::span<const float> samples, const Shape& shape, Count factor,
               std::shared_ptr<const KnownDelays> delays);

/// When one of a train's pulses peaks, in seconds. The turn need not be whole.
inline double arrival(const PulseTrain& train, double turn, const Frame& frame) {
  return arrival_time(train.motion, (turn + train.phase) * train.period, frame);
}

/// By how many turns a time in seconds is later than the nearest of a train's pulses.
inline double turns_from_pulse(const PulseTrain& train, double time, const Frame& frame) {
  const double turns = source_time(train.motion, time, frame) / train.period - train.phase;
  return turns - std::round(turns);
}

/// The turns whose pulses peak within the trace.
Interval turns_in(const Trace& trace, const PulseTrain& train);

/// Gives the sum of any stretch of some values at once. Copies share their memory.
class RunningSum {
 public:
  using Part = WeightedMean;  // of the values that are present

  /// Values that `repeat` go on for ever both ways. None of those may be missing.
  explicit RunningSum(std::span<const float> values, bool repeat = false);

  /// The ends need not be whole, nor lie within the values.
  [[nodiscard]] Part between(double first, double last) const {
    const Part from = before(first);
    const Part to = before(last);
    return {to.sum - from.sum, to.count - from.count};
  }

 private:
  [[nodiscard]] Part before(double place) const {
    const double turns = repeat_ ? std::floor(place / static_cast<double>(size_)) : 0;
    const double earlier = turns * static_cast<double>(size_);
    place = std::clamp(place - earlier, 0.0, static_cast<double>(size_));
    const Count whole = std::min(static_cast<Count>(place), size_ - 1);
    const double rest = place - static_cast<double>(whole);
    const auto within = [&](const double* totals) {
      return totals[whole] + rest * (totals[whole + 1] - totals[whole]);
    };
    return {turns * sums_->data()[size_] + within(sums_->data()),
            counts_ ? within(counts_->data()) : earlier + place};
  }

  bool repeat_;
  Count size_;  // at least 1; there is one more total than that
  std::shared_ptr<const Scratch<double>> sums_;
  std::shared_ptr<const Scratch<double>> counts_;  // null if none is missing
};

/// The standard deviation of values about 0, unmoved by outliers and NaN.
double robust_sigma(std::vector<double> values);

}  // namespace pleat::pulses
