#include <random>

#include "support/searches.hpp"
#include "survey/stack/grid.hpp"

namespace pleat::test {
namespace {

class StackGrid : public testing::Test {
 protected:
  static constexpr Shape kShape{16000, 0.01};
  static constexpr double kCell = 1.0 / (32 * 160);  // Hz: one bin of drift over an epoch
  static constexpr double kReach = 1e6;              // seconds

  static stack::Epoch epoch(Overrides overrides, double offset = 0, double doppler = 1) {
    const SeriesHeader header{.path = "epoch", .barycentric = true, .shape = kShape};
    stack::Epoch made{observe(std::vector{header}, {ffa_settings({1, 2}, {32, 36}, overrides)}),
                      offset};
    made.observation.inputs[0]->dating = Dating{.source_rate = doppler};
    return made;
  }

  /// As a back end does, with evidence that depends on each trial's frequency.
  static void add(stack::Grid& grid, const stack::Epoch& epoch,
                  const std::function<double(double)>& evidence_at) {
    const Plan plan = epoch.observation.plan_of(epoch.observation.groups[0]);
    grid.turn_to(epoch);
    for (const auto& [map, sums, first_row] : grid.targets(0, 0, 0)) {
      for (Count row = 0; row < std::ssize(map->shifts); ++row) {
        sums->edit(first_row + row, false, [&, map = map](std::span<float> cells) {
          for (Count i = 0; i < std::ssize(cells); ++i) {
            if (const Count trial = map->trials.at(i + map->shifts[row]); trial >= 0)
              cells[i] += static_cast<float>(evidence_at(1 / plan.ranges[0].ffa.period(trial)));
          }
        });
      }
    }
  }

  std::unique_ptr<Backend> backend_ = make_reference_backend(1);
  Machine machine_{*backend_};
};

TEST_F(StackGrid, EachCellTakesTheNearestTrial) {
  const stack::Epoch moving = epoch({}, 0, 1.002);
  stack::Grid grid(moving, stack::shared_ranges(moving, {}), kReach, {&machine_, 1});
  EXPECT_EQ(grid.bytes(), 2560 * sizeof(float));  // 0.5 to 1 Hz
  const Plan plan = moving.observation.plan_of(moving.observation.groups[0]);
  grid.turn_to(moving);
  ASSERT_EQ(grid.targets(0, 0, 0).size(), 1U);
  const std::vector<std::int32_t> trials = grid.targets(0, 0, 0)[0].map->trials;
  ASSERT_EQ(trials.size(), 2560);
  for (Count i = 0; i < 2560; ++i) {
    const double frequency = (0.5 + static_cast<double>(i) * kCell) * 1.002;
    ASSERT_EQ(trials[i] >= 0, frequency < 1) << i;
    if (trials[i] < 0) continue;
    ASSERT_NEAR(1 / plan.ranges[0].ffa.period(trials[i]), frequency, 0.55 * kCell) << i;
  }
}

TEST_F(StackGrid, EpochsMeetAtTheSourcesFrequencyAndSpinDown) {
  constexpr double kFrequency = 0.77;
  constexpr double kSpinDown = -3e-9;  // Hz/s: 15 cells at the first and last epochs
  const Overrides pdot = {"stack.pdot=0:1e-8"};
  const stack::Epoch model = epoch(pdot);
  stack::Grid grid(model, stack::shared_ranges(model, {}), kReach, {&machine_, 1});
  EXPECT_EQ(grid.most_spin_downs(), 26);  // 1e-8 Hz/s, in steps of two cells over the reach
  for (const auto& [offset, doppler] : {std::pair(-kReach, 1.003), {0, 0.998}, {kReach, 1.001}}) {
    const double seen = (kFrequency + kSpinDown * offset) * doppler;
    add(grid, epoch(pdot, offset, doppler),
        [&](double own) { return std::abs(own - seen) < 1.6 * kCell ? 20 : 0; });
  }
  const std::vector<SeriesPeak> peaks = grid.peaks(3, 9.5, 2);  // two epochs give 8.4
  ASSERT_FALSE(peaks.empty());
  for (const SeriesPeak& found : peaks) {
    EXPECT_NEAR(1 / found.peak.period, kFrequency, 2 * kCell);
    EXPECT_NEAR(-found.motion.accel / kSpeedOfLight * kFrequency, kSpinDown, 3 * kCell / kReach);
    EXPECT_NEAR(found.peak.snr, std::sqrt(2 * (60 + std::log(9.6 / 1861))), 1e-4);
  }
}

TEST_F(StackGrid, SumsAreScaledToTheNoiseThatTheyShow) {
  const stack::Epoch model = epoch({});
  stack::Grid grid(model, stack::shared_ranges(model, {}), kReach, {&machine_, 1});
  std::mt19937 random(1);
  add(grid, model, [&](double own) {
    return 5 + 3 * (std::abs(own - 0.6) < kCell ? 30 : std::exponential_distribution()(random));
  });
  const std::vector<SeriesPeak> peaks = grid.peaks(1, 6, 1);
  ASSERT_EQ(peaks.size(), 1);
  EXPECT_NEAR(peaks[0].peak.snr, std::sqrt(2 * (30 + std::log(9.6))), 0.4);  // 13.9 if unscaled
}

TEST_F(StackGrid, WhatDoesNotFitIsRefused) {
  const auto make = [&](Overrides pdot) {
    const stack::Epoch model = epoch(pdot);
    stack::Grid(model, stack::shared_ranges(model, {}), kReach, {&machine_, 1});
  };
  EXPECT_TRUE(refuses<LimitError>([&] { make({"stack.pdot=0:1e-3"}); }, "narrow --pdot"));
  machine_.settings.memory_mb = 16;
  EXPECT_TRUE(refuses<LimitError>([&] { make({"stack.pdot=0:1e-6"}); }, "8 MiB are free"));
}

}  // namespace
}  // namespace pleat::test
