#include "candidates/bursts/track.hpp"

#include <algorithm>
#include <cmath>

#include "timing/dispersion.hpp"

namespace pleat::bursts {
namespace {

constexpr double kUsualTop = 1500;  // MHz
/// The sum under a Gaussian of S/N 1 and width 1, in noise of 1, with room for other shapes.
constexpr double kMostFluence = 1.8;

bool gives_band(const SeriesHeader& header) {
  return header.band && header.band->channels > 1;
}

}  // namespace

double widest_sweep(const SeriesHeader& header) {
  if (gives_band(header)) return sweep_per_dm(header.band.value());
  const double named = header.band ? header.band->highest : header.top_frequency;
  const double top = named > 0 ? named : kUsualTop;
  return delay_per_dm(top / 2, top);
}

Track Track::of(const BurstHit& hit, const SeriesHeader& header) {
  return {.time = hit.time,
          .dm = header.dm.value_or(0),
          .width = hit.width,
          .snr = hit.snr,
          .extent = {-1.5 * hit.width, 1.5 * hit.width},
          .lags = {0, widest_sweep(header)},
          .spread = gives_band(header) ? 1.0 / 4 : 1.0 / 32};
}

Track Track::of(const Burst& burst, const SeriesHeader& header) {
  Track track = of(BurstHit(), header);
  track.time = burst.time.value;
  track.dm = burst.dm.value;
  track.width = burst.width.value;
  track.snr = burst.snr;
  track.extent = burst.extent;
  if (std::isnan(burst.band.min)) return track;
  const Band& band = header.band.value();
  const auto lag_at = [&](double frequency) {
    return delay_per_dm(std::clamp(frequency, band.lowest, band.highest), band.highest);
  };
  track.lags = {lag_at(burst.band.max), lag_at(burst.band.min)};
  track.snr *= std::sqrt((burst.band.max - burst.band.min) /
                         (band.highest - band.lowest + band.channel_width));
  track.spread = 1;
  return track;
}

Bounds<double> Track::times_at(double other_dm, Bounds<double> own_lags) const {
  const auto [early, late] =
      std::minmax({(dm - other_dm) * own_lags.min, (dm - other_dm) * own_lags.max});
  return {time + early + extent.min, time + late + extent.max};
}

double Track::snr_in(const Track& other) const {
  const Bounds<double> times = times_at(other.dm, lags);
  if (times.max < other.time - other.width / 2 || other.time + other.width / 2 < times.min)
    return 0;
  const double smeared = std::max(width, std::abs(dm - other.dm) * (lags.max - lags.min) * spread);
  return kMostFluence * snr * std::sqrt(width / other.width) * std::min(1.0, other.width / smeared);
}

bool Track::explains(const Track& other, double least_snr) const {
  const double own = snr_in(other);
  return own > 0 && other.snr < own + least_snr - 1;
}

void Track::hide_in(Cutout& cutout) const {
  for (Cutout::Row& row : cutout.rows) {
    const Bounds<double> times = times_at(cutout.dm, cutout.rows.size() > 1 ? row.lags : lags);
    const auto place = [&](double seconds, double more) {
      const double coadd = std::floor((seconds - cutout.start) / cutout.step) + more;
      return row.values.begin() +
             static_cast<Count>(std::clamp(coadd, 0.0, static_cast<double>(cutout.length())));
    };
    std::fill(place(times.min, 0), place(times.max, 1), NAN);
  }
}

}  // namespace pleat::bursts
