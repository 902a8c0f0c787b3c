#pragma once

#include "model/timing_model.hpp"

namespace pleat {

/// The dates for which the Earth's motion and its clocks are known.
constexpr Bounds<double> kDatedMjds{36934, 88069};

/// When what a site records would reach the solar system's barycentre. It allows for the path of
/// the light and the rates of the clocks, but not for dispersion or the Sun's Shapiro delay.
class Barycentre {
 public:
  /// `mjd` is in UTC. The data last for `duration` seconds. `drift` is as in a TimingModel.
  Barycentre(const Site& site, const Position& source, double mjd, double duration,
             const Position& drift = {});

  /// The seconds to add to `mjd` plus `time`, to give TDB at the barycentre.
  [[nodiscard]] double delay(double time) const;

 private:
  double step_;
  std::vector<double> delays_;
};

/// In seconds, at a date.
double tt_less_utc(double mjd);

/// Longitude and latitude are in degrees, and the height in metres above the ellipsoid.
Site site_at(double longitude, double latitude, double height);

/// From degrees of ecliptic longitude and latitude, of J2000.
Position from_ecliptic(double longitude, double latitude);

/// By so many days of a drift, as in a TimingModel.
Position moved(const Position& position, const Position& drift, double days);

double degrees_apart(const Position& first, const Position& second);

}  // namespace pleat
