#include "base/maths/model_choice.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace pleat {
namespace {

TEST(ModelChoice, ErrorsAreThoseOfTheNormalTable) {
  EXPECT_EQ(error_among({}, 2), 2);
  EXPECT_EQ(error_among(std::array{RivalValue{0, 5}}, 2), 2);
  EXPECT_EQ(error_among(std::array{RivalValue{3, 1}}, 0), 0);
  // The chosen model must hold 68.27% / 0.8 = 85.34% of its own, however far off the rival is.
  EXPECT_NEAR(error_among(std::array{RivalValue{1e3, 0.25}}, 2), 2 * 1.4515, 2e-3);
  // At even odds it holds all, and the rival 36.54%.
  EXPECT_NEAR(error_among(std::array{RivalValue{-10, 1}}, 1), 10 - 0.3441, 2e-3);
}

TEST(ModelChoice, TwoThirdsOfTheTruthsLieWithinTheError) {
  constexpr int kDraws = 20000;
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution<double> normal;
    const auto rival = [&] { return RivalValue{3 * normal(random), std::exp(normal(random))}; };
    const std::array rivals{rival(), rival()};
    const std::array offsets{0.0, rivals[0].offset, rivals[1].offset};
    std::discrete_distribution<std::size_t> model{1, rivals[0].odds, rivals[1].odds};
    const double error = error_among(rivals, 1);
    double within = 0;
    for (int i = 0; i < kDraws; ++i) {
      const double offset = offsets.at(model(random));
      within += std::abs(offset + normal(random)) < error ? 1 : 0;
    }
    EXPECT_NEAR(within / kDraws, 0.6827, 0.015) << "seed " << seed;
  }
}

}  // namespace
}  // namespace pleat
