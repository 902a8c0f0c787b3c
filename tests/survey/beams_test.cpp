#include "survey/beams.hpp"

#include <gtest/gtest.h>

namespace pleat::test {
namespace {

/// Lasts for 1000 s.
SeriesHeader parkes_beam(double later = 0) {
  return {.telescope = "Parkes",
          .mjd = 55000 + later / kSecondsInDay,
          .position = Position{100, -30},
          .band = Band{1200, 1600},
          .beam = 1,
          .shape = {10000, 0.1}};
}

TEST(Beams, WidthGoesByTheDishAndTheWavelength) {
  SeriesHeader header = parkes_beam();
  EXPECT_NEAR(beam_width_of(header) * 60, 13.80, 0.01);  // 1.2 * 0.2141 m / 64 m, in arcminutes
  header.band.reset();
  EXPECT_EQ(beam_width_of(header), 0);
  header.top_frequency = 700;
  EXPECT_NEAR(beam_width_of(header) * 60, 27.61, 0.01);
  for (const char* no_dish : {"MeerKAT", "nowhere"}) {
    header.telescope = no_dish;
    EXPECT_EQ(beam_width_of(header), 0);
  }
}

TEST(Beams, OverlapByMoreThanAHundredth) {
  for (const auto& [later, overlaps] :
       {std::pair(0, true), {989, true}, {991, false}, {5000, false}}) {
    EXPECT_EQ(overlap_in_time(parkes_beam(), parkes_beam(later)), overlaps) << later;
    EXPECT_EQ(overlap_in_time(parkes_beam(later), parkes_beam()), overlaps) << later;

    SeriesHeader undated = parkes_beam();
    undated.mjd = 0;
    undated.start = later;
    EXPECT_EQ(overlap_in_time(parkes_beam(), undated), overlaps) << later;
  }
}

TEST(Beams, BarycentredCopyOverlapsThoughItsDateDiffers) {
  SeriesHeader recorded = parkes_beam();
  SeriesHeader copy = parkes_beam(480);
  recorded.shape = copy.shape = {3000, 0.1};
  EXPECT_FALSE(overlap_in_time(recorded, copy));
  recorded.barycentric = false;
  copy.barycentric = true;
  recorded.dating = copy.dating = Dating{55000 + (480 + 150) / kSecondsInDay};
  EXPECT_TRUE(overlap_in_time(recorded, copy));
}

TEST(Beams, AreOneExposureUnlessEachHasItsOwnNoise) {
  const auto is_one_after = [](void (*change)(SeriesHeader&)) {
    SeriesHeader other = parkes_beam();
    change(other);
    EXPECT_EQ(are_one_exposure(parkes_beam(), other), are_one_exposure(other, parkes_beam()));
    return are_one_exposure(parkes_beam(), other);
  };
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.dm = 50; }));
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.telescope = "Murriyang"; }));
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.telescope = "Unknown"; }));
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.band = Band{1500, 1700}; }));
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.beam.reset(); }));
  EXPECT_TRUE(is_one_after([](SeriesHeader& own) { own.position->ra += 1e-5; }));

  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.telescope = "GBT"; }));
  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.band = Band{1601, 1700}; }));
  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.beam = 2; }));
  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.position->ra += 1e-3; }));
  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.mjd = 55001; }));
  EXPECT_FALSE(is_one_after([](SeriesHeader& own) { own.mjd.reset(); }));
}

}  // namespace
}  // namespace pleat::test
