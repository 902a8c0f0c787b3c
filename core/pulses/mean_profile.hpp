#pragma once

#include "base/maths/fft.hpp"
#include "pulses/trace.hpp"

namespace pleat::pulses {

/// What all of a source's turns have in common, smoothed as far as the noise calls for. It is about
/// 0 between the pulses.
class MeanProfile {
 public:
  MeanProfile(const Trace& trace, const PulseTrain& train);

  /// Its value at each coadd of the trace, and at `margin` more before and after.
  [[nodiscard]] std::vector<float> along(const Trace& trace, Count margin = 0) const;
  /// One turn, with the train's phase in the middle.
  [[nodiscard]] std::span<const float> bins() const { return bins_; }

  /// The stretches of phase that hold pulses, in turns from the train's own.
  [[nodiscard]] const std::vector<Bounds<double>>& windows() const { return windows_; }

 private:
  /// Calls body(coadd, place), with the place in bins.
  void for_each_coadd(const Trace& trace, Interval coadds, const auto& body) const;
  /// Returns the power of the noise, by harmonic.
  std::vector<double> fold(const Trace& trace, const RealFft& fft);
  /// In bins, which may run on into the next turn.
  [[nodiscard]] std::vector<Interval> find_windows() const;
  /// Leaves only the sure harmonics of what lies outside the windows.
  void confine(std::span<const Interval> windows, std::span<const double> noise,
               const RealFft& fft);

  PulseTrain train_;
  std::vector<float> bins_;  // the train's phase is in the middle
  std::vector<Bounds<double>> windows_;
};

}  // namespace pleat::pulses
