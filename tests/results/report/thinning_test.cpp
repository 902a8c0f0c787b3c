#include "results/report/thinning.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace pleat {
namespace {

TEST(Thinning, HarmonicsAndInterferenceAreLeftOutFirst) {
  std::vector<Candidate> candidates(6);
  candidates[0].known = "B0329+54";
  candidates[1].harmonic = candidates[2].harmonic = Harmonic{1, 2, 1};
  candidates[2].refined.emplace();
  candidates[3].verdict = Verdict().with(Reason::on_line);
  EXPECT_EQ(shown_candidates(candidates, 3), (std::vector<Count>{0, 2, 4}));
  EXPECT_EQ(shown_candidates(candidates, 5), (std::vector<Count>{0, 1, 2, 4, 5}));
  EXPECT_EQ(shown_candidates(candidates, 9).size(), 6);
}

TEST(Thinning, ACrowdOfPeaksDoesNotHideALoneOne) {
  std::vector<SeriesPeak> peaks{{0, {.period = 0.1, .snr = 7}}, {9, {.period = 10, .snr = 8}}};
  for (int i = 0; i < 1000; ++i) {
    peaks.push_back({9, {.period = 0.1 + 1e-8 * i, .snr = static_cast<float>(20 + i % 100)}});
  }
  const std::vector<SeriesPeak> kept = thinned_peaks(peaks, 10, 100);
  ASSERT_EQ(kept.size(), 3);
  EXPECT_EQ(std::tuple(kept[0].peak.snr, kept[1].peak.snr, kept[2].peak.snr),
            std::tuple(119, 8, 7));
  EXPECT_EQ(thinned_peaks(peaks, 10, 2).back().peak.snr, 8);
}

TEST(Thinning, FlagsAreSharesOnARisingBand) {
  const FlagMap map{2, {130, 120, 110, 100}, {1, 1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1}};
  const ThinnedFlags thinned = thinned_flags(map, 2);
  EXPECT_EQ(thinned.band, (Bounds<double>{95, 135}));
  EXPECT_EQ(thinned.columns, 2);
  EXPECT_EQ(thinned.shares.levels, (std::vector<std::uint8_t>{0, 64, 255, 128}));
  EXPECT_EQ(thinned_flags({2, {100}, {0, 1}}, 9).shares.levels,
            (std::vector<std::uint8_t>{0, 255}));
}

TEST(Thinning, OneFlaggedCellInThousandsStillShows) {
  FlagMap map{1, {100, 101}, std::vector<std::uint8_t>(5000)};
  map.cells[77] = 1;
  EXPECT_EQ(thinned_flags(map, 1).shares.levels, std::vector<std::uint8_t>{1});
}

TEST(Thinning, LinesAreCutToTheBandAndJoinedWhereTheyCrowd) {
  using Lines = std::vector<Bounds<double>>;
  const Lines lines{{0, 0.5}, {0.8, 1.5}, {4, 5}, {50, 51}, {60, 61}, {99, 120}, {200, 201}};
  // Ten steps over two decades are each a factor of 1.58.
  EXPECT_EQ(thinned_lines(lines, {1, 100}, 10), (Lines{{1, 1.5}, {4, 5}, {50, 61}, {99, 100}}));
}

TEST(Thinning, QuantisingLosesAtMostHalfAStep) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise(2, 5);
  std::vector<float> values(500);
  for (float& value : values) value = noise(random);
  const auto [low, high] = std::ranges::minmax(values);
  values[7] = NAN;
  const Quantised packed = quantised(values);
  values[7] = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_NEAR(packed.low + packed.step * packed.levels[i], values[i], (high - low) / 509);
  }
}

}  // namespace
}  // namespace pleat
