#pragma once

#include "model/burst.hpp"
#include "model/series.hpp"
#include "pulses/cutout.hpp"

namespace pleat::bursts {

/// Seconds for each pc/cm^3, across the band. A series that does not give its band may have any up
/// to an octave.
double widest_sweep(const SeriesHeader& header);

/// Where a burst lies in the data, and so what it gives in the series of any DM.
struct Track {
  double time = 0;  // seconds, in the highest channel
  double dm = 0;
  double width = 0;       // seconds
  double snr = 0;         // in the whole band
  Bounds<double> extent;  // as in a Burst
  Bounds<double> lags;    // seconds for each pc/cm^3, at the edges of its band
  double spread = 0;      // the least share of that sweep which its flux may fill

  static Track of(const BurstHit& hit, const SeriesHeader& header);
  static Track of(const Burst& burst, const SeriesHeader& header);

  /// The times that it covers in channels of these lags, once they are dedispersed at `other_dm`.
  [[nodiscard]] Bounds<double> times_at(double other_dm, Bounds<double> own_lags) const;
  /// The most S/N that it can give the other, whose DM and width it is seen at. 0 if they do not
  /// cross.
  [[nodiscard]] double snr_in(const Track& other) const;
  /// Whether it and noise can give all of that one's S/N. Noise reaches `least_snr`.
  [[nodiscard]] bool explains(const Track& other, double least_snr) const;

  /// Makes its samples missing.
  void hide_in(Cutout& cutout) const;
};

}  // namespace pleat::bursts
