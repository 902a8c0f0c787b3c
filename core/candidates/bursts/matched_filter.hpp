#pragma once

#include "pulses/cutout.hpp"
#include "pulses/trace.hpp"

namespace pleat::bursts {

/// A Gaussian pulse that is even across some rows of a cutout.
struct SweptPulse {
  double time = 0;  // seconds, in the highest channel
  double dm = 0;
  double width = 0;  // seconds, at half maximum
  Interval rows;
};

/// What a filter gives, and its variance in white noise.
struct Response {
  double value = 0;
  double variance = 0;

  Response operator+(const Response& other) const {
    return {value + other.value, variance + other.variance};
  }
  [[nodiscard]] double snr() const { return variance > 0 ? value / std::sqrt(variance) : 0; }
};

/// Measures pulses in a cutout, over the level on their flanks.
class MatchedFilter {
 public:
  /// In widths: where a flank starts, and its length in white noise and in red.
  static constexpr double kFlankStart = 2;
  static constexpr Bounds<double> kFlankLength{2, 30};

  /// Keeps a reference.
  explicit MatchedFilter(const Cutout& cutout);

  [[nodiscard]] const Cutout& cutout() const { return cutout_; }
  [[nodiscard]] double variance(Count row) const { return variances_[row]; }
  /// The mean lag of those rows, and its standard deviation, in seconds for each pc/cm^3.
  [[nodiscard]] std::pair<double, double> lags_of(Interval rows) const;

  /// Takes the flanks that leave the least noise for such a pulse. Returns that noise's variance,
  /// over what white noise would give.
  double suit(const SweptPulse& pulse);

  /// The variance on the louder side of the pulse, over that in the whole cutout, if that is shown.
  [[nodiscard]] double loudness_about(const SweptPulse& pulse) const;

  [[nodiscard]] Response in_row(const SweptPulse& pulse, Count row) const;
  [[nodiscard]] Response in_band(const SweptPulse& pulse) const;

  /// The sum of the pulse's rows along its sweep, less their level about it. There are 2 `reach`
  /// coadds, with the pulse between the middle two. They are NaN where most rows are missing.
  [[nodiscard]] std::vector<float> trace(const SweptPulse& pulse, Count reach) const;

 private:
  /// What such a pulse would score at even steps along a trace of it, if the noise were white.
  [[nodiscard]] std::vector<float> snrs_along(const SweptPulse& pulse,
                                              std::span<const float> trace) const;
  /// Its whole trace, without it and other pulses.
  [[nodiscard]] std::vector<float> noise_trace(const SweptPulse& pulse) const;
  [[nodiscard]] double measure_noise(const SweptPulse& pulse, std::span<const float> trace) const;
  /// Places and widths are in coadds.
  [[nodiscard]] WeightedMean flanks(const pulses::RunningSum& sums, double place,
                                    double width) const;
  [[nodiscard]] Response respond(std::span<const float> values, const pulses::RunningSum& sums,
                                 double place, double width) const;

  const Cutout& cutout_;
  std::vector<pulses::RunningSum> sums_;
  std::vector<double> variances_;  // of one coadd's white noise, by row
  double flank_length_ = kFlankLength.max;
};

}  // namespace pleat::bursts
