#include "survey/shortlist/sky.hpp"

#include <gtest/gtest.h>

namespace pleat::test {
namespace {

using shortlist::Beam;
using shortlist::Sky;

/// Lasts for 600 s.
Beam beam_at(std::optional<Position> position, double later = 0, double width = 0) {
  return {{.mjd = 55000 + later / kSecondsInDay, .duration = 600, .position = position}, width};
}

TEST(Sky, BeamsThatStartTogetherAreOnePointing) {
  std::vector beams{beam_at({}, 310), beam_at({}), beam_at({}, 290), beam_at({}), beam_at({})};
  beams[3].member.mjd = beams[4].member.mjd = std::nullopt;
  const Sky sky(beams, {});
  EXPECT_EQ(sky.pointings(), 4);
  EXPECT_EQ(sky.pointing_of(1), sky.pointing_of(2));
  EXPECT_FALSE(sky.is_resolved(1));
  EXPECT_TRUE(std::isnan(sky.apart(0, 1)));
  EXPECT_TRUE(sky.are_near(0, 1));
}

TEST(Sky, NeighboursInASquareGridAreTheEightAround) {
  std::vector<Beam> beams;
  for (int north = -2; north <= 2; ++north) {
    for (int east = -2; east <= 2; ++east)
      beams.push_back(beam_at({{180 + 0.01 * east, 0.01 * north}}));
  }
  const auto neighbours = [&](std::optional<double> width) {
    const Sky sky(beams, width);
    EXPECT_NEAR(sky.spacing_around(12), 0.01, 1e-8);
    int count = 0;
    for (Count i = 0; i < 25; ++i) count += i != 12 && sky.are_near(12, i) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(neighbours({}), 8);
  EXPECT_EQ(neighbours(0.005), 8);
  EXPECT_EQ(neighbours(0.015), 20);  // 1.6 widths reach all but the corners
  EXPECT_EQ(neighbours(0.002), 4);   // 6.4 widths fall short of the diagonal
}

TEST(Sky, OtherPointingsAreNearWithinTheirWidthsOrHalfADegree) {
  const auto are_near = [](double degrees, double width) {
    const std::vector beams{beam_at({{0, 0}}, 0, width), beam_at({{0, degrees}}, 1000, width)};
    return Sky(beams, {}).are_near(0, 1);
  };
  EXPECT_TRUE(are_near(0.15, 0.1));
  EXPECT_FALSE(are_near(0.17, 0.1));
  EXPECT_TRUE(are_near(0.47, 0));
  EXPECT_FALSE(are_near(0.49, 0));
}

TEST(Sky, OffsetsHoldAcrossZeroHoursAndThePole) {
  const auto expect_offset = [](Position from, Position to, double east, double north) {
    const std::vector beams{beam_at(from), beam_at({}), beam_at(to), beam_at(to, 1000)};
    const auto places = Sky(beams, {}).around(0);
    ASSERT_EQ(places.size(), 2);
    EXPECT_EQ(places[1].first, 2);
    EXPECT_NEAR(places[1].second[0], east, 1e-5);
    EXPECT_NEAR(places[1].second[1], north, 1e-5);
  };
  expect_offset({359.99, 60}, {0.01, 60}, 0.01, 0);
  expect_offset({20, -40}, {20, -40.1}, 0, -0.1);
  expect_offset({0, 89.9}, {180, 89.9}, 0, 0.2);
  expect_offset({0, 89.9}, {90, 89.9}, 0.1, 0.1);
}

}  // namespace
}  // namespace pleat::test
