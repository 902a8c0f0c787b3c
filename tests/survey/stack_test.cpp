#include <gtest/gtest.h>

#include <numbers>
#include <numeric>
#include <random>

#include "candidates/judge.hpp"
#include "survey/stack/statistic.hpp"
#include "survey/stack/tally.hpp"

namespace pleat::test {
namespace {

// The tail of a gamma distribution is exp(-x) (1 + x + x^2 / 2 + ...), with a term for each epoch.
TEST(StackStatistic, ChancesAreThoseOfAGammaDistribution) {
  EXPECT_EQ(stack::log_chance_of(0, 3), 0);
  EXPECT_DOUBLE_EQ(stack::log_chance_of(7, 1), -7);
  EXPECT_NEAR(stack::log_chance_of(4, 3), std::log(13) - 4, 1e-12);
  EXPECT_NEAR(stack::log_chance_of(2000, 3), std::log(2002001) - 2000, 1e-9);  // under any double
  // Twice the sum is chi-squared, with two degrees of freedom an epoch. These are from its tables.
  EXPECT_NEAR(2 * stack::sum_at_share(0.5, 1), 1.386, 1e-3);
  EXPECT_NEAR(2 * stack::sum_at_share(0.9, 5), 15.987, 1e-3);
  EXPECT_NEAR(2 * stack::sum_at_share(0.99, 50), 135.807, 1e-3);
}

TEST(StackStatistic, SnrIsThatOfAProfileAsRare) {
  // 100 bins give noise 30 chances, each of exp(-snr^2 / 2).
  EXPECT_NEAR(stack::snr_of_sum(32 - std::log(30), 1, 100), 8, 1e-12);
  EXPECT_NEAR(stack::snr_of_sum(40, 2, 100), std::sqrt(2 * (40 + std::log(30.0 / 41))), 1e-12);
  for (const Count epochs : {1, 2, 30, 1000}) {
    for (const double snr : {3.0, 7.0, 100.0})
      EXPECT_NEAR(stack::snr_of_sum(stack::sum_for_snr(snr, epochs, 100), epochs, 100), snr, 1e-6);
  }
}

/// With a pulse of height 1 in one bin.
Refinement epoch_fold(double evidence, double ducy = 0.04, Count bins = 64, Count bin = 0) {
  Refinement fold{.ducy = {ducy},
                  .phase = static_cast<double>(bin) / static_cast<double>(bins),
                  .snr = evidence / 2,
                  .log10_false_alarm = -evidence / std::numbers::ln10,
                  .profile = std::vector<float>(bins)};
  fold.profile[bin] = 1;
  fold.model = fold.profile;
  return fold;
}

Candidate tallied(const std::vector<std::optional<Refinement>>& folds) {
  stack::Tally tally;
  for (const std::optional<Refinement>& fold : folds) tally.add(fold);
  Candidate candidate{.peak = {.period = 1, .width = 3, .bins = 100}};
  tally.describe(candidate, 50);
  return candidate;
}

TEST(StackTally, AddsTheEvidenceOfTheEpochsThatWereFolded) {
  const Candidate both = tallied({epoch_fold(30, 0.02, 64, 5), {}, epoch_fold(10, 0.32, 64, 60)});
  const Refinement& sum = both.refined.value();
  EXPECT_NEAR(sum.snr, std::sqrt(2 * (40 + std::log(30.0 / 41))), 1e-9);
  EXPECT_FLOAT_EQ(both.peak.snr, sum.snr);
  EXPECT_NEAR(sum.snr_other_times, std::sqrt(2 * (10 + std::log(30))), 1e-9);
  EXPECT_NEAR(sum.ducy.value, 0.04, 1e-12);  // 0.02 times the fourth root of 16
  EXPECT_EQ(both.peak.width, 4);
  EXPECT_DOUBLE_EQ(both.peak.phase(), 0.5);
  EXPECT_EQ(sum.subint_snrs, (std::vector<float>{15, 0, 5}));

  std::vector<float> rows(3 * 64);
  rows[32] = rows[2 * 64 + 32] = 1;
  EXPECT_EQ(sum.time_phase, rows);
  EXPECT_FLOAT_EQ(sum.profile.at(32), std::sqrt(2.0F));
}

TEST(StackTally, NoiseKeepsItsSizeAtAnyNumberOfBins) {
  std::mt19937 random(1);
  for (const Count bins : {16, 64, 512}) {
    std::vector<std::optional<Refinement>> folds(200, epoch_fold(1, 0.04, bins));
    for (std::optional<Refinement>& fold : folds) {
      for (float& value : fold->profile) value = std::normal_distribution<float>()(random);
    }
    // Under a boxcar of a quarter of a turn, which is whole bins of each.
    const std::vector<float> rows = tallied(folds).refined->time_phase;
    double squares = 0;
    for (auto bin = rows.begin(); bin != rows.end(); bin += 16)
      squares += std::pow(std::accumulate(bin, bin + 16, 0.0), 2);
    EXPECT_NEAR(squares / static_cast<double>(rows.size()), 1, 0.15) << bins;
  }
}

// The other epoch must be rarer than 0.02, which is evidence of 3.91.
TEST(StackTally, FlagsWhatOnlyOneEpochShows) {
  const auto verdict_on = [](double other, bool flags) {
    const Findings findings{.inputs = {SeriesHeader{.shape = {1000, 0.1}}},
                            .kind = FindingsOf::stack};
    const Settings settings{.sift = {.transients = flags, .noise = false}};
    return Judge(findings, settings)(tallied({epoch_fold(other), epoch_fold(100)}));
  };
  EXPECT_EQ(verdict_on(3.9, true), Verdict().with(Reason::one_epoch));
  EXPECT_TRUE(verdict_on(3.92, true).is_clear());
  EXPECT_TRUE(verdict_on(3.9, false).is_clear());
}

}  // namespace
}  // namespace pleat::test
