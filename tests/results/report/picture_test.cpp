#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "results/report/heading.hpp"
#include "results/report/panels.hpp"
#include "results/report/picture.hpp"

namespace pleat::picture {
namespace {

using Labels = std::vector<std::string>;

Labels tick_labels(const Axis& axis, double parts) {
  Labels labels;
  for (const Tick& tick : round_ticks(axis, parts)) {
    if (!tick.label.empty()) labels.push_back(tick.label);
  }
  return labels;
}

/// 100 s of a series, with a pulse of `height` in bins 256 to 319 of 1024, and 16 rows.
Findings one_fold(float height) {
  Refinement refined{.period = {0.01234567891, 2.34e-9},
                     .dm = {1234.5, 567},
                     .accel = {-0.004, 0.996},
                     .ducy = {0.0625, NAN},
                     .snr = 12.34};
  refined.profile.resize(1024);
  std::fill_n(refined.profile.begin() + 256, 64, height);
  refined.model = refined.profile;
  for (int row = 0; row < 16; ++row) {
    for (const float value : refined.profile)
      refined.time_phase.push_back(row < 2 ? 0 : value / 4 + 1e-6F);
  }
  Findings findings{.inputs = {SeriesHeader{.path = "a.tim", .shape = {100'000, 1e-3}}}};
  findings.candidates = {
      {.peak = {.period = 0.01234567891, .snr = 11, .width = 1, .bins = 16}, .refined = refined}};
  return findings;
}

TEST(Picture, TicksAreRound) {
  EXPECT_EQ(tick_labels({"", -178.6, 178.6}, 5), (Labels{"−100", "0", "100"}));
  EXPECT_EQ(tick_labels({"", 1442, 1509}, 4), (Labels{"1460", "1480", "1500"}));
  EXPECT_EQ(tick_labels({"", 0, 0.3}, 3), (Labels{"0.0", "0.1", "0.2", "0.3"}));
  EXPECT_EQ(tick_labels({"", 26.701, 26.712}, 3), (Labels{"26.705", "26.710"}));
  EXPECT_EQ(round_ticks({"", 0.5, 2.5, true}, 10).size(), 2);
  for (const Axis& broken :
       {Axis{"", 1, 1}, {"", 0, NAN}, {"", 0, HUGE_VAL}, {"", 1e30, 1e30 + 1e15}})
    EXPECT_TRUE(round_ticks(broken, 5).empty());
}

TEST(Picture, NumbersHaveTheDigitsOfTheirErrors) {
  Findings findings = one_fold(1);
  EXPECT_EQ(heading_of(findings, 0).numbers,
            (Labels{"Period 12.3456789 ± 0.0000023 ms", "DM 1230 ± 570 pc cm⁻³", "S/N 12.3",
                    "Duty cycle 6.2%", "Acceleration 0.0 ± 1.0 m s⁻²"}));
  // A change of 0.00001 ms drifts the pulse by a tenth of its width.
  findings.candidates[0].refined.reset();
  EXPECT_EQ(heading_of(findings, 0).numbers.front(), "Period 12.345679 ms");
}

TEST(Picture, FaintFoldsAreJoinedInUnitsOfTheirNoise) {
  const Findings findings = one_fold(1);
  const std::vector<Panel> panels = panels_of(findings, findings.candidates[0]);
  ASSERT_EQ(panels.size(), 2);
  // 32 bins are joined, and then two rows.
  EXPECT_NEAR(std::ranges::max(panels[0].curves.back().ys), std::sqrt(32), 1e-4);
  const HeatMap& map = panels[1].map.value();
  ASSERT_EQ(map.values.size(), 8 * 64);
  EXPECT_TRUE(std::isnan(map.values[8]));
  EXPECT_NEAR(map.values[64 + 8], std::sqrt(64) / 4, 1e-4);
  EXPECT_NEAR(map.values[64 + 32 + 9], std::sqrt(64) / 4, 1e-4);
  EXPECT_NEAR(map.values[64 + 10], 0, 1e-4);
  EXPECT_EQ(map.y_edges[1], 12.5);
}

TEST(Picture, DipsPointDownHoweverTheyAreStored) {
  for (const float height : {20.0F, -20.0F}) {
    Findings findings = one_fold(height);
    findings.candidates[0].refined->duration = 1e-3;
    const Panel profile = panels_of(findings, findings.candidates[0]).front();
    EXPECT_EQ(std::ranges::min(profile.curves.back().ys), -20);
    EXPECT_EQ(profile.curves.back().ys.size(), 4 * 1024);
  }
}

TEST(Picture, DamagedNumbersAreStillDrawn) {
  for (const float value : {NAN, HUGE_VALF, 3e38F, 1e-44F}) {
    Findings findings = one_fold(value);
    Refinement& refined = *findings.candidates[0].refined;
    refined.period = refined.dm = refined.ducy = {value, value};
    refined.dms = refined.dm_snrs = refined.subint_snrs = {0, value};
    refined.grid_period_offsets = refined.grid_dms = {-value, value};
    refined.grid_snrs = {value, 0, 1, -value};
    EXPECT_TRUE(candidate_picture(findings, 0, {.is_square = true}).starts_with("\x89PNG"));
  }
}

}  // namespace
}  // namespace pleat::picture
