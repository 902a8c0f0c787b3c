#include <random>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "support/searches.hpp"
#include "verify/burst_check.hpp"

namespace pleat::test {
namespace {

/// By row.
std::vector<std::vector<Boxcar>> boxcars_in(Backend& backend, const LadderJob& job,
                                            std::span<const std::vector<float>> rows) {
  const auto bank = backend.make_bank(std::ssize(rows), std::ssize(rows.front()));
  for (Count row = 0; row < std::ssize(rows); ++row) bank->put(row, rows[row]);
  std::vector<std::vector<Boxcar>> found(rows.size());
  backend.make_burst_finder({}, nullptr)
      ->find(job, *bank, std::vector<SampleScale>(rows.size()),
             [&](Count row, std::vector<Boxcar> own) { found[row] = std::move(own); });
  return found;
}

// With next to no noise of its own, the series has the least that the job gives it.
void expect_hand_worked_boxcars(Backend& backend) {
  std::vector<float> samples = make_noise({200000, 1}, {});
  for (float& sample : samples) sample *= 0.003F;
  samples[1000] = 30;
  std::fill_n(&samples[5002], 6, 8.0F);
  std::fill_n(&samples[128000], 128, 2.0F);
  const LadderJob job{
      .passes = ladder::passes_for({200000, 1}, 128), .snr_min = 9, .least_noise = 1};
  const auto hits = brightest_hits(boxcars_in(backend, job, {&samples, 1}).front(), 7, 0.5);

  // A boxcar of w samples, in a baseline of B, keeps the root of 1 - w / B.
  ASSERT_GE(hits.size(), 3U);
  EXPECT_EQ(hits[0], (BurstHit{7, 500.25, 0.5F, hits[0].snr}));
  EXPECT_NEAR(hits[0].snr, 30 * std::sqrt(1 - 1.0 / 48), 0.01);
  EXPECT_EQ(hits[1], (BurstHit{7, 64032, 64, hits[1].snr}));
  EXPECT_NEAR(hits[1].snr, 2 * std::sqrt(128 * (1 - 8.0 / 144)), 0.01);
  EXPECT_EQ(hits[2], (BurstHit{7, 2502.5, 3, hits[2].snr}));
  EXPECT_NEAR(hits[2].snr, 8 * std::sqrt(6 * (1 - 6.0 / 80)), 0.01);
}

/// On lengths about the edges of runs and tiles, with gaps, steps and an offset.
void expect_the_reference(Backend& backend, Overrides variant) {
  std::mt19937 random(1);
  for (const Count length : {60, 61, 255, 4096, 4097, 8193, 70001}) {
    const Shape shape{length, 1e-3};
    std::vector<float> samples =
        make_noise(shape, {.red_knee = length % 2 == 0 ? 0.0 : 5.0, .seed = random()});
    for (float& sample : samples) sample += 100;
    std::fill_n(&samples[random() % (length / 2)], length / 5, NAN);
    for (float& sample : std::span(samples).last(length / 4)) sample += 3;
    const SampleScale scale = examine_samples(samples, "test series");
    Validation check;
    LadderOracle(shape, 4, samples, scale).validate(backend, with({}, variant).machine, check);
    EXPECT_TRUE(check.passed()) << length << testing::PrintToString(check.faults);
    EXPECT_GE(check.boxcars, length / 1000);
  }
}

TEST(Ladder, GivesHandWorkedBoxcars) {
  expect_hand_worked_boxcars(*make_reference_backend(1));
  expect_hand_worked_boxcars(*make_cpu_backend(1));
}

TEST(Ladder, OnTheCpuAgreesWithTheReference) {
  expect_the_reference(*make_cpu_backend(2), {});
}

TEST(OpenclLadder, AgreesWithTheReferenceInEveryVariant) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  const auto backend = make_opencl_backend(choose_device(list_devices(), ""));
  expect_hand_worked_boxcars(*backend);
  expect_the_reference(*backend, {"opencl.bursts.staged=false"});
  expect_the_reference(*backend, {"opencl.bursts.staged=true", "opencl.bursts.group=32"});
}

// Every run has a hit, which is several times what the list holds at first.
TEST(OpenclLadder, LosesNoHitOfAFlood) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  const Shape shape{400'000, 1};
  std::vector<std::vector<float>> rows;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) rows.push_back(make_noise(shape, {.seed = seed}));
  const LadderJob job{.passes = ladder::passes_for(shape, 24), .snr_min = 0.01F, .rows_at_once = 4};
  const auto found = boxcars_in(*make_opencl_backend(choose_device(list_devices(), "")), job, rows);
  const auto expected = boxcars_in(*make_cpu_backend(2), job, rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    EXPECT_EQ(found[row].size(), expected[row].size());
    const std::vector<BurstHit> hits = brightest_hits(found[row], 0, 1);
    EXPECT_EQ(std::ssize(hits), kMostHitsInSeries);
    EXPECT_EQ(hits.front().time, brightest_hits(expected[row], 0, 1).front().time);
  }
}

TEST(Ladder, NoiseGivesHitsAsOftenAsAGaussianDoes) {
  const Shape shape{1 << 21, 1e-3};
  for (const double knee : {0.0, 3.0}) {
    const std::vector<float> samples = make_noise(shape, {.red_knee = knee});
    const LadderJob job{.passes = ladder::passes_for(shape, 4), .snr_min = 4};
    const Count hits = std::ssize(boxcars_in(*make_cpu_backend(1), job, {&samples, 1}).front());
    // There are 5 boxcars for each sample, of which some go together.
    const double expected = 5 * 3.17e-5 * static_cast<double>(shape.samples);
    EXPECT_GT(hits, 0.5 * expected) << knee;
    EXPECT_LT(hits, 1.2 * expected) << knee;
  }
}

TEST(Ladder, BurstsDoNotHideEachOther) {
  const Shape shape{1 << 16, 1e-3};
  std::vector<float> samples = make_noise(shape, {});
  // Every other segment of the second pass has one, of S/N 16.
  for (Count first = 2048; first < shape.samples; first += 8192) {
    for (float& sample : std::span(samples).subspan(first, 64)) sample += 2;
  }
  const LadderJob job{.passes = ladder::passes_for(shape, 0.1), .snr_min = 12.5};
  const auto boxcars = boxcars_in(*make_cpu_backend(1), job, {&samples, 1}).front();
  EXPECT_EQ(brightest_hits(boxcars, 0, 1).size(), 8U);
}

TEST(BrightestHits, KeepASharpPulseOnABroadOne) {
  const std::vector<Boxcar> boxcars{
      {{90, 154}, 20}, {{100, 228}, 30}, {{120, 122}, 8}, {{228, 260}, 6}};
  EXPECT_EQ(brightest_hits(boxcars, 0, 1),
            (std::vector<BurstHit>{{0, 164, 128, 30}, {0, 121, 2, 8}, {0, 244, 32, 6}}));
}

}  // namespace
}  // namespace pleat::test
