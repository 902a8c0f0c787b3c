#include "timing/barycentre.hpp"

#include <gtest/gtest.h>

// Unless a test says otherwise, the expected values are astropy 8.0.3's, with JPL's DE421.
namespace pleat::test {
namespace {

TEST(Barycentre, DelaysAreThoseOfAstropy) {
  const Site parkes{{-4554231.5, 2816759.1, -3454036.3}};
  const Site green_bank{{882589.65, -4924872.32, 3943729.348}};
  const Position vela{128.836, -45.176};
  const Position crab{83.633, 22.0145};
  const struct {
    Site site;
    Position source;
    double mjd, time;
    double delay;  // tdb + light_travel_time, less the MJD and the time
  } cases[] = {{parkes, vela, 50000.25, 0, -117.1249147},
               {parkes, vela, 50000.25, 1000, -117.0913758},
               {parkes, vela, 50000.25, 30000, -116.0904426},
               {green_bank, crab, 58849.5, 0, 543.8510719},
               {green_bank, crab, 58849.5, 2700, 543.7722182},
               {green_bank, crab, 59031.5, 2700, -415.7726531},
               {green_bank, crab, 57753, 100000, 540.4809027},  // through a leap second
               {Site(), {270, 66.56}, 55000, 500, 66.1946196}};
  for (const auto& [site, source, mjd, time, delay] : cases) {
    // ERFA places the Earth to 13 km, or 45 microseconds.
    EXPECT_NEAR(Barycentre(site, source, mjd, time).delay(time), delay, 45e-6)
        << mjd << ' ' << time;
  }
  // That error changes slowly, so it does not smear a fold.
  const Barycentre night(parkes, vela, 50000.25, 30000);
  EXPECT_NEAR(night.delay(1000) - night.delay(0), -117.0913758 + 117.1249147, 0.5e-6);
  EXPECT_NEAR(night.delay(30000) - night.delay(0), -116.0904426 + 117.1249147, 2e-6);
}

TEST(Barycentre, InterpolationAgreesWithAFreshStart) {
  const Site equator = site_at(30, 0, 0);
  const Barycentre day(equator, {100, 0}, 58000, kSecondsInDay);
  for (int step = 0; step < 80; ++step) {
    const double time = 1079.0 * step;
    const Barycentre fresh(equator, {100, 0}, 58000 + time / kSecondsInDay, 0);
    EXPECT_NEAR(day.delay(time), fresh.delay(0), 0.2e-6) << time;
  }
}

// TT is TAI + 32.184 s. TAI - UTC was 10 s in early 1972, 36 s in 2016 and 37 s from 2017.
TEST(Barycentre, TerrestrialTimeFollowsTheLeapSeconds) {
  EXPECT_NEAR(tt_less_utc(41317.5), 42.184, 1e-9);
  EXPECT_NEAR(tt_less_utc(57752.99), 68.184, 1e-9);
  EXPECT_NEAR(tt_less_utc(57754), 69.184, 1e-9);
}

TEST(Barycentre, SitesAndDirectionsAreThoseOfAstropy) {
  const Site site = site_at(148.2635, -32.9984, 414.8);
  EXPECT_NEAR(site.place[0], -4554231.365, 1e-3);
  EXPECT_NEAR(site.place[1], 2816760.117, 1e-3);
  EXPECT_NEAR(site.place[2], -3454035.727, 1e-3);

  const Position source = from_ecliptic(200, 60);
  EXPECT_NEAR(source.ra, 226.8598227, 1e-7);
  EXPECT_NEAR(source.dec, 46.5970189, 1e-7);
  EXPECT_NEAR(degrees_apart({83.633, 22.0145}, {128.836, -45.176}), 78.7779108, 1e-7);
}

TEST(Barycentre, SeparationsHoldAcrossZeroHoursAndThePole) {
  EXPECT_NEAR(degrees_apart({359.9, 0}, {0.1, 0}), 0.2, 1e-12);
  EXPECT_NEAR(degrees_apart({10, 89.9}, {190, 89.9}), 0.2, 1e-12);
}

}  // namespace
}  // namespace pleat::test
