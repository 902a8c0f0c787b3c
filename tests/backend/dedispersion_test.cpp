#include <cmath>
#include <cstring>
#include <numeric>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/opencl/opencl_backend.hpp"
#include "backend/reference/brute_force.hpp"
#include "search/inputs/spectra_inputs.hpp"
#include "search/named_series.hpp"
#include "support/searches.hpp"
#include "verify/dedispersion_check.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

/// Float spectra in memory, which a test may change.
class HeldSpectra : public SpectrumSource {
 public:
  explicit HeldSpectra(FilterbankSpec spec) {
    spec.bits = 32;
    const auto source = make_simulated_spectra(spec);
    header_ = source->header();
    values_.resize(spec.shape.samples * spec.channels);
    source->read({0, spec.shape.samples}, std::as_writable_bytes(std::span(values_)));
  }

  float& at(Count time, Count channel) { return values_[time * header_.channels() + channel]; }
  [[nodiscard]] const SpectraHeader& header() const override { return header_; }
  void read(Interval spectra, std::span<std::byte> out) const override {
    EXPECT_EQ(std::ssize(out), spectra.size() * header_.spectrum_bytes());
    std::memcpy(out.data(), &values_.at(spectra.begin * header_.channels()), out.size());
  }

 private:
  SpectraHeader header_;
  std::vector<float> values_;
};

/// No size here is a multiple of a vector, a tile or a block.
FilterbankSpec awkward_spec() {
  return {.shape = {20011, 1e-3},
          .channels = 77,
          .fch1 = 600,
          .foff = 2.1,
          .pulsars = {{{.period = 0.7371, .snr = 40, .duty_cycle = 0.03}, 61}},
          .interference = {.channels = true, .bursts = true}};
}

Settings awkward_settings(Overrides overrides) {
  return with(ffa_settings({0.6, 0.9}, {40, 41},
                           {"dm=0:300", "clean.block=0.777", "dedisperse.decimation=3"}),
              overrides);
}

/// Adds a group whose series are decimated more than the store, as those of long data are.
Observation with_coarse_group(Observation observation, Count factor) {
  ScheduledGroup group = observation.groups.front();
  DedispersionPlan::Request request = group.dedispersion->request();
  request.factor = factor;
  request.resolution *= static_cast<double>(factor + 1);
  group.dedispersion = std::make_shared<DedispersionPlan>(observation.spectra->header(), request);
  group.decimation = group.dedispersion->decimation();
  group.shape = group.dedispersion->shape();
  observation.groups.push_back(group);
  return observation;
}

class Channels : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  }

  /// Made once, so that each kernel is built once.
  static Backend& backend() {
    static const auto cpu = make_cpu_backend(2);
    if (!GetParam()) return *cpu;
    static Backend* const device = make_opencl_backend(choose_device(list_devices(), "")).release();
    return *device;
  }

  static testing::AssertionResult agrees(std::shared_ptr<const SpectrumSource> source,
                                         const Settings& settings, Count factor = 3) {
    Validation check;
    SpectraOracle(with_coarse_group(observe_spectra(std::move(source), {settings}), factor), 2)
        .validate(backend(), settings.machine, check);
    if (check.passed() && check.dedispersed_samples > 0) return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(check.faults);
  }

  /// Every DM's series, one after another.
  static std::vector<float> series_of(std::shared_ptr<const SpectrumSource> source,
                                      const Settings& settings) {
    const Observation observation =
        observe_spectra(std::move(source), {settings, Purpose::series_only});
    Engine engine(2);
    engine.add(backend());
    std::vector<float> all;
    make_series(observation, engine, [&](const RangeGroup&, Count, std::span<const float> samples) {
      all.insert(all.end(), samples.begin(), samples.end());
    });
    return all;
  }
};

TEST_P(Channels, BytesAgreeWithTheReference) {
  const auto source = make_simulated_spectra(awkward_spec());
  const Observation observation = observe_spectra(source, {awkward_settings({})});

  ASSERT_LT(observation.groups.front().dedispersion->additions(), 77 / 2);
  EXPECT_TRUE(agrees(source, awkward_settings({})));
  EXPECT_TRUE(agrees(source, awkward_settings({"dedisperse.subbands=1", "clean.zero_dm=true"})));
}

TEST_P(Channels, WeightedAndDecimatedRowsAgreeWithTheReference) {
  const auto source = make_simulated_spectra(awkward_spec());
  for (const Count factor : {1, 2, 5, 8}) {
    const Settings settings = awkward_settings({"dedisperse.spectral_index=-2.5"});
    EXPECT_TRUE(agrees(source, settings, factor)) << factor;
  }
}

TEST_P(Channels, ARoughPlanIsSummedWithItsOwnDelays) {
  const Settings settings = awkward_settings({"dm=0:300:0.5", "dedisperse.subbands=9"});
  Observation observation = observe_spectra(make_simulated_spectra(awkward_spec()), {settings});
  RangeGroup& group = observation.groups.front();
  ASSERT_TRUE(group.rough_dedispersion);
  group.dedispersion = group.rough_dedispersion;
  Validation check;
  SpectraOracle(observation, 2).validate(backend(), settings.machine, check);
  EXPECT_GT(check.dedispersed_samples, 0);
  EXPECT_GT(check.folded_sums, 0);
  for (const std::string& fault : check.faults)
    EXPECT_NE(fault.find("is not delayed by about"), std::string::npos) << fault;
}

// The least local memory holds one term of one sum, so tiles are cut as fine as they can be.
TEST_P(Channels, AnyTileGivesTheSameSeries) {
  const auto source = make_simulated_spectra(awkward_spec());
  const Settings settings = ffa_settings(
      {0.6, 0.9}, {40, 41}, {"dm=0:200:1.5", "dedisperse.subbands=9", "subtract.modes=0"});
  const std::vector<float> usual = series_of(source, settings);
  EXPECT_TRUE(usual == series_of(source, with(settings, {"opencl.dedisperse.group=8",
                                                         "opencl.dedisperse.samples_per_item=3"})));
  EXPECT_TRUE(usual == series_of(source, with(settings, {"opencl.dedisperse.local_kb=1",
                                                         "opencl.dedisperse.samples_per_item=7"})));
}

TEST_P(Channels, ABurstAtTheClipInEveryChannelDoesNotOverflow) {
  const auto source =
      std::make_shared<HeldSpectra>(FilterbankSpec{.shape = {4000, 1e-3}, .channels = 300});
  for (Count channel = 0; channel < 300; ++channel) {
    source->at(1000, channel) += 1e4;
    source->at(1128, channel) -= 1e4;  // in the same word of a tile
  }
  const Cleaning cleaning{.block = 4000,
                          .means = std::vector(300, source->at(0, 0)),
                          .gains = std::vector(300, 0.01F),
                          .flagged = std::vector<std::uint8_t>(300),
                          .fills = std::vector(300, 0.0F)};
  const DedispersionPlan plan(source->header(), {.dms = {0}, .resolution = 1e-3});
  const auto bank = backend().make_bank(1, 4000);
  backend()
      .make_dedisperser({*source, {}, kMebibyte}, cleaning, {1, 4000})
      ->dedisperse(plan, std::array<Count, 1>{0}, *bank);
  std::vector<float> series(4000);
  bank->get(0, series);
  EXPECT_NEAR(series[1000], 32 * std::sqrt(300), 0.05);
  EXPECT_NEAR(series[1128], -32 * std::sqrt(300), 0.05);
}

TEST_P(Channels, FloatsWithGapsAndSpikesAgreeWithTheReference) {
  const auto source = std::make_shared<HeldSpectra>(awkward_spec());
  for (Count time = 0; time < 20011; ++time) {
    source->at(time, 5) = NAN;
    source->at(time, 6) = 7;
    source->at(time, 7) += 1e5F;
    if (time % 997 == 0) source->at(time, time % 77) = NAN;
    for (Count channel = 0; time / 1000 == 3 && channel < 77; ++channel)
      source->at(time, channel) = NAN;
  }
  source->at(9000, 40) = 1e6;
  EXPECT_TRUE(agrees(source, awkward_settings({"clean.flag_sigma=0"})));
  EXPECT_TRUE(agrees(source, awkward_settings({"clean.zero_dm=true", "clean.channels=70-76"})));
}

TEST_P(Channels, ADispersedImpulseAddsUpInOneSample) {
  // At DM 100, 400, 350 and 300 MHz lag by 0, 793.9 and 2017.1 ms.
  const auto source = std::make_shared<HeldSpectra>(
      FilterbankSpec{.shape = {5000, 1e-3}, .channels = 3, .fch1 = 300, .foff = 50});
  for (Count time = 0; time < 5000; ++time) {
    for (Count channel = 0; channel < 3; ++channel)
      source->at(time, channel) = time % 2 == 0 ? 1 : -1;
  }
  source->at(1000, 2) = source->at(1794, 1) = source->at(3017, 0) = 5;
  const std::vector<float> series = series_of(source, with({}, {"dm=100", "clean.flag_sigma=0"}));
  ASSERT_EQ(series.size(), 5000U - 2017);
  EXPECT_NEAR(series[1000], 15 / std::sqrt(3), 0.05);
  EXPECT_NEAR(series[1002], 1 / std::sqrt(3), 0.01);
}

TEST_P(Channels, SeriesDoNotDependOnMemory) {
  FilterbankSpec spec = awkward_spec();
  spec.shape.samples = 100'003;
  const auto source = make_simulated_spectra(spec);
  // The first look must fit in the limit too, so it has few periods and little room for hits.
  const Settings roomy = ffa_settings({0.6, 0.9}, {40, 41},
                                      {"dm=0:200:4", "dedisperse.subbands=8",
                                       "dedisperse.decimation=2", "opencl.hit_capacity=1024"});
  const Settings tight = with(roomy, {"memory.limit_mb=6"});
  const Observation cramped = observe_spectra(source, {tight, Purpose::series_only});
  ASSERT_FALSE(residual_memory(cramped, {backend(), tight.machine}).is_whole);
  EXPECT_TRUE(series_of(source, roomy) == series_of(source, tight));
}

TEST_P(Channels, ResamplingAgreesWithTheReference) {
  const Plan plan = make_plan(ffa_settings({250, 260}, {246, 252}), {9001, 1});
  const std::vector<float> samples = pulsar_in_noise(plan.shape, {.period = 255, .snr = 30});
  for (const double accel : {-550.0, 310.0}) {
    const Oracle oracle(plan, samples, {}, 2, {.motion = {accel}, .frame = {9900}});
    const Validation check = oracle.validate(backend(), plan.machine);
    EXPECT_TRUE(check.passed() && check.values > 0) << accel;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Channels, testing::Values(false));
INSTANTIATE_TEST_SUITE_P(Opencl, Channels, testing::Values(true));

/// A matched filter's S/N is the norm of the pulses, so these are made far brighter than the noise.
void expect_snr_kept(double bin, Count decimation, double step) {
  constexpr Count kChannels = 256;
  const auto backend = make_cpu_backend(2);
  DedispersionPlan::Request request{.resolution = bin, .store_decimation = decimation};
  for (int i = 0; i < 40; ++i) request.dms.push_back(step * i);
  const Cleaning cleaning{.block = 20000,
                          .means = std::vector(kChannels, 0.0F),
                          .gains = std::vector(kChannels, 1e-3F),
                          .flagged = std::vector<std::uint8_t>(kChannels),
                          .fills = std::vector(kChannels, 0.0F)};
  const auto norm = [](const auto& series) {
    const auto count = static_cast<double>(series.size());
    const double sum = std::accumulate(series.begin(), series.end(), 0.0);
    return std::sqrt(
        std::inner_product(series.begin(), series.end(), series.begin(), -sum * sum / count));
  };

  for (Count dm = 1; dm < 40; dm += 6) {
    const HeldSpectra source(
        {.shape = {20000, 1e-4},
         .channels = kChannels,
         .pulsars = {
             {{.period = 0.07313, .snr = 1e6, .duty_cycle = bin / 0.07313}, request.dms[dm]}}});
    const DedispersionPlan plan(source.header(), request);
    ASSERT_LT(plan.additions(), kChannels / 2);
    HostBank bank(1, plan.shape().samples);
    backend
        ->make_dedisperser({source, {}, kMebibyte}, cleaning,
                           {decimation, plan.shape().samples + plan.reach()})
        ->dedisperse(plan, {&dm, 1}, bank);
    const reference::Series brute_force = reference::dedisperse(
        {source, cleaning}, reference::dispersion_delays(source.header(), request.dms[dm]), 1,
        decimation * plan.shape().samples);
    EXPECT_NEAR(norm(bank.at(0)) / norm(brute_force), 0.995, 0.015) << request.dms[dm];
  }
}

TEST(Dedispersion, ShortcutsKeepTheSnrOfAPulseOneBinWide) {
  expect_snr_kept(13e-4, 3, 0.7);
}

TEST(Dedispersion, ShortcutsKeepTheSnrOfAPulseOneSampleWide) {
  expect_snr_kept(1e-4, 1, 0.1);
}

}  // namespace
}  // namespace pleat::test
