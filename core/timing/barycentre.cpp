#include "timing/barycentre.hpp"

#include <erfa.h>
#include <erfam.h>

#include <algorithm>
#include <cmath>

#include "timing/source_clock.hpp"

namespace pleat {
namespace {

/// Seconds. A cubic then follows the Earth's rotation to 0.2 microseconds.
constexpr double kBarycentreStep = 1800;
constexpr double kMostBarycentreSteps = 1 << 14;

/// TDB at the barycentre less TT. `ut1` and `tt` are MJDs.
double delay_after_tt(const Site& site, const Position& source, double ut1, double tt) {
  std::array place = site.place;
  double to_earth[3][3];
  eraC2t00b(ERFA_DJM0, tt, ERFA_DJM0, ut1, 0, 0, to_earth);
  double from_centre[3];
  eraTrxp(to_earth, place.data(), from_centre);
  const double clocks =
      eraDtdb(ERFA_DJM0, tt, ut1 - std::floor(ut1), std::atan2(place[1], place[0]),
              std::hypot(place[0], place[1]) / 1000, place[2] / 1000);

  double from_sun[2][3];
  double from_barycentre[2][3];
  eraEpv00(ERFA_DJM0, tt + clocks / ERFA_DAYSEC, from_sun, from_barycentre);
  double direction[3];
  eraS2c(source.ra * ERFA_DD2R, source.dec * ERFA_DD2R, direction);
  return clocks +
         (eraPdp(from_barycentre[0], direction) * ERFA_DAU + eraPdp(from_centre, direction)) /
             ERFA_CMPS;
}

}  // namespace

// UT1 is taken to be UTC, which moves a site by 1.4 microseconds at most.
double tt_less_utc(double mjd) {
  const double day = std::floor(std::clamp(mjd, kDatedMjds.min, kDatedMjds.max));
  const double part = mjd - std::floor(mjd);
  double tai_day = 0;
  double tai_part = 0;
  eraUtctai(ERFA_DJM0 + day, part, &tai_day, &tai_part);
  return (tai_part - part) * ERFA_DAYSEC + ERFA_TTMTAI;
}

Barycentre::Barycentre(const Site& site, const Position& source, double mjd, double duration,
                       const Position& drift)
    : step_(std::max(kBarycentreStep, duration / kMostBarycentreSteps)) {
  const double to_tt = tt_less_utc(mjd);
  delays_.resize(static_cast<std::size_t>(duration / step_) + 4);
  for (std::size_t i = 0; i < delays_.size(); ++i) {
    const double utc = mjd + (static_cast<double>(i) - 1) * step_ / ERFA_DAYSEC;
    delays_[i] = to_tt + delay_after_tt(site, moved(source, drift, utc - mjd), utc,
                                        utc + to_tt / ERFA_DAYSEC);
  }
}

double Barycentre::delay(double time) const {
  return interpolated(delays_, step_, time);
}

Site site_at(double longitude, double latitude, double height) {
  Site site;
  eraGd2gc(ERFA_WGS84, longitude * ERFA_DD2R, latitude * ERFA_DD2R, height, site.place.data());
  return site;
}

Position from_ecliptic(double longitude, double latitude) {
  double ra = 0;
  double dec = 0;
  eraEceq06(ERFA_DJ00, 0, longitude * ERFA_DD2R, latitude * ERFA_DD2R, &ra, &dec);
  return {ra * ERFA_DR2D, dec * ERFA_DR2D};
}

Position moved(const Position& position, const Position& drift, double days) {
  const double ra = position.ra + days * drift.ra;
  return {ra - 360 * std::floor(ra / 360), position.dec + days * drift.dec};
}

double degrees_apart(const Position& first, const Position& second) {
  return ERFA_DR2D * eraSeps(first.ra * ERFA_DD2R, first.dec * ERFA_DD2R, second.ra * ERFA_DD2R,
                             second.dec * ERFA_DD2R);
}

}  // namespace pleat
