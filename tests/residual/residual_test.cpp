#include <cstring>
#include <random>

#include "backend/opencl/opencl_backend.hpp"
#include "support/in_memory.hpp"
#include "support/searches.hpp"
#include "timing/dispersion.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

struct HeldSpectra final : SpectrumSource {
  explicit HeldSpectra(const FilterbankSpec& spec) {
    const auto source = make_simulated_spectra(spec);
    held = source->header();
    bytes.resize(spec.shape.samples * held.spectrum_bytes());
    source->read({0, spec.shape.samples}, bytes);
  }

  [[nodiscard]] const SpectraHeader& header() const override { return held; }
  void read(Interval spectra, std::span<std::byte> out) const override {
    std::memcpy(out.data(), &bytes[spectra.begin * held.spectrum_bytes()], out.size());
  }
  [[nodiscard]] double value(Count index) const {
    return held.encoding == Encoding::bytes ? std::to_integer<int>(bytes[index])
                                            : reinterpret_cast<const float*>(bytes.data())[index];
  }

  /// Flags nothing.
  [[nodiscard]] Cleaning cleaning() const {
    const Count channels = held.channels();
    const Count spectra = held.observation.shape.samples;
    Cleaning made{.block = 1001};
    for (Count c = 0; c < channels; ++c) {
      double sum = 0;
      double squares = 0;
      for (Count t = 0; t < spectra; ++t) {
        sum += value(t * channels + c) / spectra;
        squares += std::pow(value(t * channels + c), 2) / spectra;
      }
      made.means.push_back(static_cast<float>(sum));
      made.gains.push_back(static_cast<float>(1 / std::sqrt(squares - sum * sum)));
    }
    made.flagged.resize(channels * ceil_div(spectra, made.block));
    made.fills.resize(made.flagged.size());
    return made;
  }

  SpectraHeader held;
  std::vector<std::byte> bytes;
};

/// Cleans, delays and bins one sample at a time.
std::vector<double> fold_by_hand(const HeldSpectra& spectra, const Cleaning& cleaning,
                                 const FoldPlan& plan, Count subbands) {
  const SpectraHeader& header = spectra.held;
  const Count channels = header.channels();
  std::vector<Count> first_cells(plan.starts.back());  // by step
  for (Count s = 0; s < plan.subints(); ++s) {
    plan.for_each_bin({plan.starts[s], plan.starts[s + 1]}, [&](Count step, Count bin) {
      first_cells[step] = s * subbands * plan.bins + bin;
    });
  }
  const double top = std::ranges::max(header.frequencies);
  std::vector<double> sums(plan.subints() * subbands * plan.bins);
  std::vector<double> values(channels);
  for (Count t = 0; t < plan.shape.samples; ++t) {
    const Count cells = t / cleaning.block * channels;
    double sum = 0;
    double good = 0;
    for (Count c = 0; c < channels; ++c) {
      values[c] = (spectra.value(t * channels + c) - cleaning.means[c]) * cleaning.gains[c];
      if (cleaning.flagged[cells + c] != 0) values[c] = NAN;
      if (std::isnan(values[c])) continue;
      sum += values[c];
      good += 1;
    }
    for (Count c = 0; c < channels; ++c) {
      const double delay = plan.guess.dm * delay_per_dm(header.frequencies[c], top);
      const Count sample = t - std::llround(delay / plan.shape.tsamp);
      const Count step = sample / plan.decimation;
      if (sample < 0 || step >= plan.starts.back()) continue;
      const Count row = header.frequencies[0] == top ? c : channels - 1 - c;
      const double value = values[c] - (cleaning.zero_dm ? sum / good : 0);
      const double fill = cleaning.zero_dm ? 0 : cleaning.fills[cells + c];
      sums[first_cells[step] + (subbands - 1 - row * subbands / channels) * plan.bins] +=
          std::isnan(value) ? fill : value;
    }
  }
  return sums;
}

/// The sums of each fold.
std::vector<std::vector<double>> sums_of(const Residual& residual,
                                         std::span<const FoldRequest> requests) {
  std::vector<std::vector<double>> sums(requests.size());
  residual.fold(requests, 4, [&](Count i, Cube& cube) { sums[i] = cube.sums; });
  return sums;
}

TEST(Residual, FoldsSpectraAsByHandOnAnyThreadsAndMemory) {
  for (int variant = 0; variant < 4; ++variant) {
    SCOPED_TRACE(variant);
    const auto shared =
        std::make_shared<HeldSpectra>(FilterbankSpec{.shape = {20011, 1e-3},
                                                     .channels = 21,
                                                     .fch1 = 800,
                                                     .foff = variant % 3 == 0 ? 2 : -2,
                                                     .bits = variant < 2 ? 8 : 32});
    HeldSpectra& spectra = *shared;
    Cleaning cleaning = spectra.cleaning();
    cleaning.zero_dm = variant % 2 == 1;
    std::mt19937 random(variant);
    for (auto& flag : cleaning.flagged) flag = random() % 5 == 0;
    for (float& fill : cleaning.fills) fill = static_cast<float>(random() % 100) / 200;
    if (spectra.held.encoding == Encoding::floats) {
      const float missing = NAN;
      for (std::size_t i = 0; i < spectra.bytes.size(); i += 4 * 97) {
        std::memcpy(&spectra.bytes[i], &missing, 4);
      }
    }
    const auto load = [&](const char* limit, int threads) {
      return Loaded(observe(shared, {with({}, {"dm=3000", limit}), Purpose::series_only}), threads,
                    cleaning);
    };
    const Loaded data = load("memory.limit_mb=auto", 1);
    std::vector<FoldRequest> requests;
    for (const Guess& guess :
         {Guess{0.0371, 20, {500}, 0.2, 0.1}, {1.1, 3000, {}, 0.9, 0.05}, {4.3, 0, {}, 0.5, 0.2}})
      requests.push_back({0, data.residual.plan_fold(0, guess, 8)});
    const auto sums = sums_of(data.residual, requests);
    for (std::size_t i = 0; i < requests.size(); ++i) {
      // Each of up to 400 terms is rounded to the store's counts.
      EXPECT_TRUE(std::ranges::equal(sums[i], fold_by_hand(spectra, cleaning, requests[i].plan, 4),
                                     [](double a, double b) { return std::abs(a - b) < 0.1; }))
          << "fold " << i;
    }
    const Loaded cramped = load("memory.limit_mb=1", 3);
    ASSERT_FALSE(residual_memory(cramped.observation, cramped.machine).is_whole);
    EXPECT_TRUE(sums_of(cramped.residual, requests) == sums);
  }
}

TEST(Residual, UndoesComponentsAndBlanksExactly) {
  const Loaded data(observe(make_simulated_spectra({.shape = {4000, 1e-3}, .channels = 16}),
                            {with({}, {"dm=30"}), Purpose::series_only}));
  const std::array requests{FoldRequest{0, data.residual.plan_fold(0, {0.3, 30, {}, 0, 0.1}, 4)}};
  const auto before = sums_of(data.residual, requests);

  const Component step{.dm = 10, .coadd_bits = 10, .values = {0.3F, -0.4F}, .weights = {1}};
  for (const Subtraction& subtraction :
       {Subtraction{.interference = {step}}, Subtraction{.blanks = {{100, 900}}}}) {
    const Residual without = data.residual.without(subtraction);
    const auto changed = sums_of(without, requests);
    EXPECT_FALSE(changed == before);
    EXPECT_TRUE(sums_of(data.residual, requests) == before);
    EXPECT_TRUE(sums_of(without, requests) == changed);
  }
}

TEST(OpenclResidual, IsDoneWithTheDevicesCopyOfTheSpectraOnceLoaded) {
  if (list_devices().empty()) GTEST_SKIP() << "there is no OpenCL device";
  const Observation observation =
      observe(make_simulated_spectra({.shape = {4000, 1e-3}, .channels = 16}),
              {with({}, {"dm=30", "clean.mend=false"}), Purpose::series_only});
  const auto backend = make_opencl_backend(choose_device(list_devices(), ""));
  Timeline timeline;
  const Machine machine{*backend, observation.settings.machine, 1, &timeline};
  const Residual loaded(observation, {&machine, 1}, {});
  const std::vector<StageTime> stages = timeline.stages();
  EXPECT_EQ(std::ranges::count(stages, "copy", &StageTime::name), 1);
  EXPECT_EQ(std::ranges::count(stages, "clean_spectra", &StageTime::name), 1);
}

}  // namespace
}  // namespace pleat::test
