#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "clean/spectra/impulses.hpp"
#include "clean/spectra/mode_filter.hpp"
#include "clean/spectra/modes.hpp"
#include "clean/spectra/sweeps.hpp"

namespace pleat {
namespace {

constexpr Count kRowLength = 1 << 14;

RowSet white_rows(Count count, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<float> normal;
  RowSet rows(count, std::vector<float>(kRowLength));
  for (std::vector<float>& row : rows) std::ranges::generate(row, [&] { return normal(random); });
  return rows;
}

std::vector<float> random_walk(double step, unsigned seed) {
  std::vector<float> walk(kRowLength);
  add_scaled(white_rows(1, seed)[0], step, walk);
  std::partial_sum(walk.begin(), walk.end(), walk.begin());
  return walk;
}

/// Of the means of `width` values, times that width: 1 for white noise.
double variance_at(std::span<const float> row, Count width) {
  double sum = 0;
  for (Count i = 0; i < kRowLength; i += width)
    sum += std::pow(std::accumulate(&row[i], &row[i] + width, 0.0), 2);
  return sum / kRowLength;
}

TEST(Modes, AreNoneInNoiseThatTheSubbandsDoNotShare) {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    RowSet rows = white_rows(13, seed);
    EXPECT_TRUE(find_modes(rows, 8, 2).empty()) << seed;
    EXPECT_TRUE(find_impulses(rows, kRowLength, 2).empty()) << seed;
    for (unsigned r = 0; r < rows.size(); ++r)
      add_scaled(random_walk(0.05, 100 * seed + r), 1, rows[r]);
    EXPECT_TRUE(find_modes(rows, 8, 2).empty()) << seed;
  }
}

TEST(Modes, SpanTheSpectraOfRedNoiseAndOfImpulses) {
  RowSet rows = white_rows(16, 5);
  const std::vector<float> walk = random_walk(0.03, 6);
  std::vector<double> red(16, 0.25);
  std::vector<double> radar(16);
  std::fill_n(radar.begin() + 3, 4, 0.5);
  for (Count r = 0; r < 16; ++r) {
    add_scaled(walk, red[r], rows[r]);
    for (const Count time : {1000, 7000, 7500}) rows[r][time] += static_cast<float>(60 * radar[r]);
  }
  const auto modes = find_modes(rows, 8, 2);
  ASSERT_EQ(modes.size(), 2);
  for (const std::vector<double>& spectrum : {red, radar}) {
    double share = 0;
    for (const std::vector<double>& mode : modes)
      share += std::pow(std::inner_product(mode.begin(), mode.end(), spectrum.begin(), 0.0), 2);
    EXPECT_GT(share, 0.97);
  }
  EXPECT_EQ(find_modes(rows, 1, 1).size(), 1);
}

TEST(ModeFilter, WhitensAndBlanksButSparesALineAndAQuietDirection) {
  const RowSet noise = white_rows(2, 7);
  RowSet rows = noise;
  const std::vector<float> walk = random_walk(0.05, 8);
  std::vector<float> line(kRowLength);  // of S/N 14
  for (Count i = 0; i < kRowLength; ++i)
    line[i] = static_cast<float>(0.155 * std::sin(0.9 * static_cast<double>(i)));
  add_scaled(walk, 0.3, rows[0]);
  add_scaled(walk, 1, rows[1]);
  add_scaled(line, 1, rows[0]);
  for (Count i = 5000; i < 5010; ++i) rows[0][i] += 30;

  const RowSet quiet = quieten_modes(rows, 2);
  std::vector<float> sum = quiet[0];
  add_scaled(quiet[1], 1, sum);
  for (const Count width : {1, 16, 256})
    EXPECT_NEAR(variance_at(sum, width) / 2, 1, 0.05 + 0.02 * std::sqrt(width)) << width;
  EXPECT_EQ(quiet[0][5005], 0);
  const auto overlap = [](std::span<const float> a, std::span<const float> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  EXPECT_NEAR(overlap(quiet[0], line) / (overlap(noise[0], line) + overlap(line, line)), 1, 0.04);
  // This mixture has none of the walk, so it is as it was.
  std::vector<float> before = noise[0];
  std::vector<float> after = quiet[0];
  add_scaled(noise[1], -0.3, before);
  add_scaled(quiet[1], -0.3, after);
  EXPECT_GT(overlap(before, after) / overlap(before, before), 0.97);
}

TEST(ModeFilter, ASlowPulsarDoesNotTakeItselfOutOfTheBandsSum) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    RowSet rows = white_rows(2, seed);
    std::vector<float> line(kRowLength);  // of ten turns, and S/N 14 in the sum
    for (Count i = 0; i < kRowLength; ++i)
      line[i] = static_cast<float>(0.155 * std::sin(65.0 * static_cast<double>(i) / kRowLength));
    add_scaled(line, 1, rows[0]);
    add_scaled(line, 2, rows[1]);
    const auto height = [&](std::span<const float> row) {
      return std::inner_product(row.begin(), row.end(), line.begin(), 0.0);
    };
    EXPECT_GT(height(quieten_modes(rows, 1)[0]), 0.85 * height(rows[0])) << seed;
  }
}

/// Whether any of 20 pulses is hidden. Each fills a quarter of 32 rows, and is late by `lag` coadds
/// more in each.
bool hides_pulses(double lag, unsigned seed) {
  RowSet rows = white_rows(32, seed);
  std::vector<Bounds<double>> delays(32);
  for (int r = 0; r < 32; ++r) delays[r] = {8.0 * r, 8.0 * r + 8};
  std::mt19937 random(seed);
  for (Count pulse = 1; pulse <= 20; ++pulse) {
    const Count first = std::uniform_int_distribution<Count>(0, 24)(random);
    const Count width = std::uniform_int_distribution<Count>(1, 12)(random);
    for (Count r = first; r < first + 8; ++r) {
      for (Count i = 0; i < width; ++i)
        rows[r][700 * pulse + std::llround(lag * static_cast<double>(r)) + i] += 4;
    }
  }
  return hide_swept_pulses(rows, delays, 0, 2) > 0;
}

TEST(Sweeps, AreShownInAPartOfTheBandButNotForImpulsesThere) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    EXPECT_FALSE(hides_pulses(0, seed)) << seed;
    EXPECT_TRUE(hides_pulses(2, seed)) << seed;
  }
}

TEST(Impulses, ALoudBlockIsFoundWhole) {
  RowSet rows = white_rows(8, 9);
  for (std::vector<float>& row : rows) {
    for (Count i = 3 * 512; i < 5 * 512; ++i) row[i] *= 1.4F;
  }
  EXPECT_EQ(find_loud_blocks(rows, 512, 2), (std::vector<Interval>{{3 * 512, 5 * 512}}));
}

}  // namespace
}  // namespace pleat
