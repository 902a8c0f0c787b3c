#include "survey/shortlist/matching.hpp"

#include <gtest/gtest.h>

#include <random>

// The cases are worked from the rules in docs/developers/shortlist.md.
namespace pleat::test {
namespace {

/// Beams of 1000 s that are 0.2 degrees wide, and pulses of 0.05 turns. So frequencies agree within
/// 1e-4 Hz. The band sweeps by 1.26 ms for each unit of DM, so at 2 Hz DMs agree within 2 * 19.8.
class Matching : public testing::Test {
 protected:
  using Sets = std::vector<std::vector<Count>>;

  Count beam(double dec, double day = 0) {
    beams_.push_back({{.mjd = 55000 + day, .duration = 1000, .position = Position{0, dec}}, 0.2});
    return std::ssize(beams_) - 1;
  }

  shortlist::Sighting& see(Count beam, double frequency, float snr, double dm = 100) {
    return sightings_.emplace_back(shortlist::Sighting{
        .beam = beam,
        .search = beam,
        .candidate = {.peak = {.period = 1 / frequency, .snr = snr, .width = 5, .bins = 100}},
        .header = {
            .dm = dm, .barycentric = true, .band = Band{1200, 1600}, .shape = {10000, 0.1}}});
  }

  /// Gives each signal's sightings, and starts afresh.
  Sets matched() {
    signals_ = shortlist::match(sightings_, shortlist::Sky(beams_, {}));
    beams_.clear();
    sightings_.clear();
    Sets sets;
    for (const shortlist::Signal& signal : signals_) sets.push_back(signal.sightings);
    return sets;
  }

  std::vector<shortlist::Beam> beams_;
  std::deque<shortlist::Sighting> sightings_;
  std::vector<shortlist::Signal> signals_;
};

TEST_F(Matching, ToleranceIsTwoPulseWidthsWithinBounds) {
  shortlist::Sighting& seen = see(beam(0), 2, 10);
  for (const auto& [width, turns] : {std::pair(1, 0.06), {5, 0.1}, {40, 0.5}}) {
    seen.candidate.peak.width = width;
    EXPECT_DOUBLE_EQ(shortlist::frequency_tolerance(seen), turns / 1000);
  }
}

TEST_F(Matching, NeighboursAgreeInFrequencyAndDm) {
  see(beam(0.2), 2 + 0.9e-4, 12, 138);
  see(beam(0), 2, 20);
  see(beam(-0.2), 2 - 1.1e-4, 11);
  see(2, 2, 10, 59);
  EXPECT_EQ(matched(), (Sets{{1, 0}, {2}, {3}}));
  for (const shortlist::Signal& signal : signals_) EXPECT_EQ(signal.interference, std::nullopt);
}

TEST_F(Matching, DatesAreComparedAtTheBarycentre) {
  // 1e-4 Hz, and 2 parts in 10,000 of 2 Hz.
  for (const auto& [offset, signals] : {std::pair(4.9e-4, 1U), {5.1e-4, 2U}}) {
    see(beam(0), 2 * (1 - 1e-4), 20).header.dating = Dating{.bary_rate = 1 - 1e-4};
    see(beam(0, 180), (2 + offset) * (1 + 0.5e-4), 10).header.dating =
        Dating{.bary_rate = 1 + 0.5e-4};
    EXPECT_EQ(matched().size(), signals) << offset;
  }
}

TEST_F(Matching, FarBeamIsASidelobeIfFaintAndElseShowsInterference) {
  for (const float snr : {9.9F, 10.1F}) {
    see(beam(0), 2, 40);
    see(beam(0.2), 2, 30);
    see(beam(2), 2, snr);
    ASSERT_EQ(matched(), (Sets{{0, 1, 2}}));
    EXPECT_EQ(signals_[0].interference, snr < 10 ? std::nullopt : std::optional(Reason::far_beams));
    EXPECT_EQ(signals_[0].near, (std::vector<Count>{0, 1}));
  }
}

TEST_F(Matching, WhatRecursElsewhereIsInterferenceUnlessItIsKnown) {
  for (const bool is_known : {false, true}) {
    see(beam(0), 2, 20).candidate.known = is_known ? "B0000+00" : "";
    see(beam(30, 1), 2, 15);
    EXPECT_EQ(matched().size(), is_known ? 2 : 1);
    for (const shortlist::Signal& signal : signals_)
      EXPECT_EQ(signal.interference, is_known ? std::nullopt : std::optional(Reason::recurs));
  }
}

TEST_F(Matching, SimpleMultipleInAnotherBeamIsAHarmonic) {
  see(beam(0), 2, 30);
  see(beam(0.2), 3, 10);
  see(1, 2 * 7.0 / 5, 9);
  see(1, 4, 8, 200);
  ASSERT_EQ(matched().size(), 4);
  ASSERT_TRUE(signals_[1].harmonic);
  const auto [parent, numerator, denominator] = *signals_[1].harmonic;
  EXPECT_EQ(std::tuple(parent, numerator, denominator), std::tuple(0, 3, 2));
  for (const int other : {0, 2, 3}) EXPECT_FALSE(signals_[other].harmonic) << other;
}

TEST_F(Matching, CoincidencesInACrowdAreRarelyFlagged) {
  constexpr Count kSightings = 3000;  // a third have another at their frequency
  std::mt19937 random(1);
  for (int pointing = 0; pointing < 100; ++pointing) beam(pointing - 50, pointing);
  for (Count i = 0; i < kSightings; ++i)
    see(i % 100, std::uniform_real_distribution(1.5, 3.0)(random), 10);
  std::vector<int> uses(kSightings);
  for (const std::vector<Count>& set : matched()) {
    for (const Count sighting : set) ++uses[sighting];
  }
  EXPECT_EQ(uses, std::vector(kSightings, 1));
  EXPECT_LE(
      std::ranges::count_if(signals_, [](const auto& own) { return own.interference.has_value(); }),
      0.003 * kSightings);
}

}  // namespace
}  // namespace pleat::test
