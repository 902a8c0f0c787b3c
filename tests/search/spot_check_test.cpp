#include "search/spot_check.hpp"

#include "backend/cpu/cpu_backend.hpp"
#include "base/errors.hpp"
#include "support/searches.hpp"

namespace pleat::test {
namespace {

using Corruption = std::function<void(SeriesResult&)>;

/// Searches a series, and offers its corrupted result often enough for each range to be drawn.
void search_and_check(const Settings& settings, const Shape& shape, const PulsarSpec& pulsar,
                      const Corruption& corrupt) {
  const auto device = make_reference_backend(1);
  const auto host = make_cpu_backend(1);
  const Plan plan = make_plan(settings, shape);
  std::vector<float> samples = pulsar_in_noise(shape, pulsar, {.model = settings.direct.noise});
  const SampleScale scale = examine_samples(samples, "test series");
  const auto searcher = device->prepare(plan, {});
  SeriesResult result = search_series(*searcher, samples, scale);
  corrupt(result);
  SpotCheck check(*device, host.get());
  for (int batch = 0; batch < 30; ++batch)
    check.offer(plan, *searcher, 0, {&scale, 1}, {&result, 1});
}

constexpr std::array kFoldingMethods{"method=ffa", "method=fourier"};

void check_folds(const char* method, double snr, const Corruption& corrupt,
                 const char* share = "opencl.spot_check=1") {
  Settings settings = with({}, {method, share});
  settings.ranges = {{Bounds<double>{0.05, 0.1}, Bounds<Count>{40, 44}, 1},
                     {Bounds<double>{0.1, 0.9}, Bounds<Count>{60, 64}, 3}};
  search_and_check(settings, {30'011, 1e-3}, {.period = 0.4321, .snr = snr}, corrupt);
}

void check_direct(const char* noise, const Corruption& corrupt) {
  search_and_check(direct_settings({4, 131}, {noise, "opencl.spot_check=1"}), {3001, 1},
                   {.period = 23.4, .snr = 25, .duty_cycle = 0.05}, corrupt);
}

void raise_peaks(SeriesResult& result) {
  for (Peak& peak : result.peaks) peak.snr += 0.5F;
}

TEST(SpotCheck, PassesRightResults) {
  const auto leave = [](SeriesResult& /*result*/) {};
  for (const char* method : kFoldingMethods) {
    for (const double snr : {0.0, 20.0, 1e4}) EXPECT_NO_THROW(check_folds(method, snr, leave));
  }
  for (const char* noise : {"direct.noise=gaussian", "direct.noise=power"})
    EXPECT_NO_THROW(check_direct(noise, leave));
}

TEST(SpotCheck, NamesTheDeviceThatGaveAWrongPeak) {
  for (const char* method : kFoldingMethods) {
    EXPECT_TRUE(refuses<RunError>([&] { check_folds(method, 20, raise_peaks); },
                                  "double precision, 1 thread computed wrongly"));
  }
}

TEST(SpotCheck, FindsWrongSumsWhereThereIsNoPeak) {
  for (const float error : {-0.2F, NAN}) {
    const auto corrupt = [&](SeriesResult& result) {
      ASSERT_TRUE(result.peaks.empty());
      for (float& snr : result.floor_samples[1]) snr += error;
    };
    for (const char* method : kFoldingMethods)
      EXPECT_TRUE(refuses<RunError>([&] { check_folds(method, 0, corrupt); }, "computed wrongly"));
  }
}

TEST(SpotCheck, FindsAWrongHitOfTheDirectSearch) {
  const auto corrupt = [](SeriesResult& result) { result.hits.at(0).snr = 100; };
  EXPECT_TRUE(refuses<RunError>([&] { check_direct("direct.noise=gaussian", corrupt); },
                                "computed wrongly"));
}

TEST(SpotCheck, CanBeTurnedOff) {
  EXPECT_NO_THROW(check_folds("method=ffa", 20, raise_peaks, "opencl.spot_check=0"));
}

}  // namespace
}  // namespace pleat::test
