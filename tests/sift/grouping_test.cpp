#include "sift/grouping.hpp"

#include <gtest/gtest.h>

namespace pleat::test {
namespace {

/// Two series of 100 s, so the default radius is 0.01 Hz.
Findings findings_of(std::vector<SeriesPeak> peaks) {
  const SeriesHeader header{.shape = {100'000, 1e-3}};
  return {.inputs = {header, header}, .peaks = std::move(peaks)};
}

SeriesPeak peak(Count series, double frequency, float snr) {
  return {series, {.period = 1 / frequency, .snr = snr}};
}

TEST(GroupPeaks, TheBestPeakStandsForItsNeighboursInEverySeries) {
  // The peak at 2.016 Hz is near a member of the best group, but not near its leader.
  const Findings findings = findings_of(
      {peak(0, 2.008, 15), peak(0, 2.016, 9), peak(1, 2, 20), peak(1, 5, 12), peak(0, 1.995, 8)});
  const std::vector<Candidate> candidates = group_peaks(findings, {});
  ASSERT_EQ(candidates.size(), 3U);
  EXPECT_EQ(candidates[0].peak, findings.peaks[2].peak);
  EXPECT_EQ(candidates[0].series, 1);
  EXPECT_EQ(candidates[0].peak_count, 3);
  EXPECT_EQ(candidates[1].peak, findings.peaks[3].peak);
  EXPECT_EQ(candidates[2].peak, findings.peaks[1].peak);
}

TEST(GroupPeaks, ARadiusOfZeroKeepsEveryPeak) {
  EXPECT_EQ(group_peaks(findings_of({peak(0, 2, 9), peak(1, 2, 8)}), {.radius = 0}).size(), 2U);
  EXPECT_TRUE(group_peaks(findings_of({}), {}).empty());
}

TEST(GroupPeaks, TiesDoNotDependOnTheOrderOfArrival) {
  EXPECT_EQ(group_peaks(findings_of({peak(0, 2, 9), peak(1, 2, 9)}), {}).at(0).series, 0);
  EXPECT_EQ(group_peaks(findings_of({peak(1, 2, 9), peak(0, 2, 9)}), {}).at(0).series, 0);
}

}  // namespace
}  // namespace pleat::test
