#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include "pleat/pleat.hpp"

namespace {

namespace api = pleat::api;

const api::Hardware kOneCore{.backend = "cpu", .threads = 1};

/// 80 s in samples of 10 ms. The pulses fill a twentieth of each turn.
std::vector<float> pulse_train(double period) {
  std::mt19937 engine(1);
  std::normal_distribution<float> noise;
  std::vector<float> samples(8000);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double turns = static_cast<double>(i) * 0.01 / period;
    samples[i] = noise(engine) + (std::abs(std::fmod(turns, 1) - 0.3) < 0.025 ? 2.0F : 0.0F);
  }
  return samples;
}

TEST(PublicApi, OneSearcherFindsEachPulsarInTurn) {
  api::Searcher searcher(kOneCore);
  for (const double period : {0.7371, 0.6123}) {
    const api::Results results = searcher.search(pulse_train(period), 0.01,
                                                 {.overrides = {"ranges=[{period: [0.5, 1.6]}]"}});
    ASSERT_GT(results.candidates.size(), 1);
    const api::Candidate& best = results.candidates[0];
    EXPECT_NEAR(best.period, period, 3e-4);
    EXPECT_NEAR(best.refined_period.value_or(0), period, 5 * best.refined_period_err.value_or(0));
    // The pulses' variance is 0.19, of which some counts as noise too. They are 3 to 4 samples
    // wide, so bins blur them.
    const double ideal = std::sqrt(8000 * 0.19);
    EXPECT_GT(best.snr, 0.85 * ideal);
    EXPECT_LT(best.snr, ideal);
    EXPECT_NEAR(best.phase, 0.3, 0.03);
    EXPECT_EQ(best.flags, "");
    EXPECT_EQ(results.candidates[1].flags, "harmonic");
    EXPECT_EQ(results.candidates[1].harmonic_of, 1);
  }
}

TEST(PublicApi, BadInputIsAnInputError) {
  EXPECT_THROW(api::Searcher({.backend = "gpu"}), api::InputError);
  api::Searcher searcher(kOneCore);
  EXPECT_THROW(searcher.search({}), api::InputError);
  EXPECT_THROW(searcher.search({"absent.inf"}), api::InputError);
  EXPECT_THROW(searcher.search(std::span<const float>(), 0.01), api::InputError);
  EXPECT_THROW(searcher.search(pulse_train(1), 0), api::InputError);
  EXPECT_THROW(searcher.search(pulse_train(1), 0.01, {.configs = {"absent"}}), api::InputError);
}

}  // namespace
