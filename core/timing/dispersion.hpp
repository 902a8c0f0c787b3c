#pragma once

#include <cmath>

#include "model/series.hpp"

namespace pleat {

/// Seconds by which `frequency` lags `reference`, both in MHz, for each pc/cm^3 of DM.
constexpr double delay_per_dm(double frequency, double reference) {
  return (1 / (frequency * frequency) - 1 / (reference * reference)) / 2.41e-4;
}

/// The inverse, against an infinite frequency. Timing programs write that as 0.
inline double frequency_of_delay(double per_dm) {
  return per_dm > 0 ? std::sqrt(delay_per_dm(1, HUGE_VAL) / per_dm) : 0;
}

/// Across the whole band.
constexpr double sweep_per_dm(const Band& band) {
  return delay_per_dm(band.lowest, band.highest);
}

/// Seconds by which a series' times lag those at infinite frequency, which ephemerides refer to.
/// Its times are those of its highest channel, but PRESTO takes the lag off when it barycentres.
inline double dispersion_lag(const SeriesHeader& header, double dm) {
  const double top = header.band ? header.band->highest : header.top_frequency;
  if (!(top > 0) || (header.format == "presto" && header.barycentric == true)) return 0;
  return dm * delay_per_dm(top, HUGE_VAL);
}

}  // namespace pleat
