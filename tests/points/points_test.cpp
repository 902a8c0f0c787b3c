#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <numbers>
#include <numeric>
#include <random>

#include "base/maths/linear_algebra.hpp"
#include "points/aliases.hpp"
#include "points/noise.hpp"
#include "points/tree.hpp"

namespace pleat::points {
namespace {

/// In a few stretches of unequal length, with unequal weights.
Points scattered(std::mt19937& random, Count count) {
  std::uniform_real_distribution<double> uniform;
  std::vector<Bounds<double>> stretches(1 + random() % 5);
  for (auto& [from, to] : stretches) {
    from = 1e4 * uniform(random);
    to = from + 3000 * std::pow(uniform(random), 3);
  }
  Points points;
  for (Count i = 0; i < count; ++i) {
    const auto [from, to] = stretches[random() % stretches.size()];
    points.times.push_back(std::lerp(from, to, uniform(random)));
    points.weights.push_back(0.5 + uniform(random));
  }
  std::ranges::sort(points.times);
  return points;
}

TEST(PointFold, SpreadsALiveTimeOverTheBinsThatItCovers) {
  // From turn 0.375 to turn 2.625, at 8 events a turn.
  const std::vector<LiveTime> live{{0.75, 5.25, 4}};
  const std::vector<double> times{1.1, 3.1};
  const std::vector<double> ones{1, 1};
  const Fold fold({times, ones, {}, live}, 0.5, 4);
  const std::array weights{4.0, 5.0, 5.0, 4.0};
  const std::array counts{0.0, 0.0, 2.0, 0.0};
  for (std::size_t bin = 0; bin < weights.size(); ++bin) {
    EXPECT_NEAR(fold.weights[bin], weights.at(bin), 1e-12);
    EXPECT_NEAR(fold.sums[bin], counts.at(bin) - weights.at(bin), 1e-12);
  }
}

TEST(PointTree, KeepsEveryPointWithinAFewBinsOfItsPhase) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    Points points = scattered(random, 20 + static_cast<Count>(random() % 3000));
    const Count bins = 16 * (1 + static_cast<Count>(random() % 8));
    const double frequency = 0.01 + 1e-9 * static_cast<double>(random());
    const double middle = (points.times.front() + points.times.back()) / 2;
    double exact = 0;
    for (const double time : points.times) {
      const double wave = std::cos(2 * std::numbers::pi * frequency * (time - middle));
      exact += wave * points.values.emplace_back(wave);
    }

    Tree tree({points.times, points.values, points.weights}, bins, 1);
    tree.fold(frequency + 0.3);  // which must leave no trace
    const RunningFold fold = tree.fold(frequency);
    std::complex<double> found;
    for (Count bin = 0; bin < bins; ++bin) {
      const double phase = (static_cast<double>(bin) + 0.5) / static_cast<double>(bins);
      found += std::polar(1.0, 2 * std::numbers::pi * phase) *
               double{fold.sums[bin + 1] - fold.sums[bin]};
    }
    const double total = std::reduce(points.weights.begin(), points.weights.end());
    EXPECT_NEAR(fold.weights[bins + 3] - fold.weights[3], total, 1e-4 * total);
    EXPECT_GT(std::abs(found) / exact,
              std::cos(2 * std::numbers::pi * 1.5 / static_cast<double>(bins)));
  }
}

TEST(PointTree, ExpectsJustTheEventsOfASteadySource) {
  std::vector<LiveTime> live;
  std::vector<double> times;
  for (const double from : {0.0, 5000.0, 5130.0, 90000.0}) {
    live.push_back({from, from + 100, 50});
    for (int i = 0; i < 5000; ++i) times.push_back(from + (i + 0.5) / 50);
  }
  const std::vector<double> ones(times.size(), 1);
  Tree tree({times, ones, {}, live}, 32, 0.1);
  // Each edge of a bin may be out by one event. Without the live times it would be thousands.
  for (int i = 1; i < 100; ++i)
    EXPECT_LT(BoxcarScore{}.best(tree.fold(i * 3e-4), std::array<Count, 3>{2, 5, 16}), 0.25F);
}

TEST(Whitener, UndoesTheCovarianceOfItsNoise) {
  constexpr Count kCount = 24;
  std::mt19937 random(2);
  for (int round = 0; round < 20; ++round) {
    const Points points = scattered(random, kCount);
    const Noise noise{.red = 0.3 * (round + 1), .time = 10 * std::pow(1.5, round)};
    std::vector<double> covariance;
    for (Count i = 0; i < kCount; ++i) {
      for (Count j = 0; j < kCount; ++j) {
        const double apart = std::abs(points.times[i] - points.times[j]) / noise.time;
        covariance.push_back(noise.red * noise.red * (1 + apart) * std::exp(-apart) +
                             (i == j ? 1 / points.weights[i] : 0));
      }
    }
    const Whitener whitener(points, noise);
    double log_scale = 0;
    for (const Eigenpair& own : eigenpairs(covariance, kCount))
      log_scale -= std::log(own.value) / 2;
    EXPECT_NEAR(whitener.log_scale(), log_scale - 6, 1e-7);  // red noise costs 6

    whitener.apply(covariance);
    for (Count i = 0; i < kCount; ++i) {
      const std::span column = std::span(covariance).subspan(i * kCount, kCount);
      whitener.apply_transposed(column);
      for (Count j = 0; j < kCount; ++j) EXPECT_NEAR(column[j], i == j ? 1 : 0, 1e-7);
    }
  }
}

TEST(CloseAliases, AreTheWholeTurnsInTheGap) {
  auto points = std::make_shared<Points>();
  for (int i = 0; i < 200; ++i) points->times.push_back(i % 100 + (i < 100 ? 0 : 1e4));
  const std::vector<Alias> aliases = close_aliases({points, 10100});
  ASSERT_GE(aliases.size(), 20);
  for (std::size_t i = 0; i < 20; ++i) {
    const double turns = aliases[i].offset * 1e4;
    EXPECT_NEAR(turns, std::round(turns), 0.01);
    // Phase 0 is halfway between the two.
    EXPECT_NEAR(std::remainder(aliases[i].shift - turns / 2, 1), 0, 0.01);
  }
}

}  // namespace
}  // namespace pleat::points
