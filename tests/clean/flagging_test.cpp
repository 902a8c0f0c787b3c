#include "clean/spectra/flagging.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/errors.hpp"
#include "formats/readers.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::test {
namespace {

/// Data in memory, to be spoilt at will.
struct FlaggingCase {
  SpectraHeader header;
  std::vector<float> values;
  CleanSettings settings;

  explicit FlaggingCase(const SpectrumSource& source)
      : header(source.header()), values(samples() * header.channels()) {
    if (header.encoding == Encoding::floats) {
      source.read({0, samples()}, std::as_writable_bytes(std::span(values)));
    } else {
      std::vector<std::uint8_t> bytes(values.size());
      source.read({0, samples()}, std::as_writable_bytes(std::span(bytes)));
      std::ranges::copy(bytes, values.begin());
    }
  }
  explicit FlaggingCase(const FilterbankSpec& spec) : FlaggingCase(*make_simulated_spectra(spec)) {}

  [[nodiscard]] Count samples() const { return header.observation.shape.samples; }

  /// Replaces each value with change(value, spectrum).
  template <typename Change>
  void alter(Interval spectra, Interval channels, const Change& change) {
    for (Count i = spectra.begin; i < spectra.end; ++i) {
      for (Count c = channels.begin; c < channels.end; ++c) {
        float& value = values[i * header.channels() + c];
        value = static_cast<float>(change(value, i));
      }
    }
  }

  [[nodiscard]] CellStatistics measure(Interval spectra, Count channel) const {
    double count = 0, sum = 0, squares = 0, run = 0, runs = 0, run_sum = 0, run_squares = 0;
    for (Count i = 0; i < spectra.size(); ++i) {
      const double value = values[(spectra.begin + i) * header.channels() + channel];
      run += value / kRunSpectra;
      if (!std::isnan(value)) count += 1, sum += value, squares += value * value;
      if ((i + 1) % kRunSpectra != 0) continue;
      if (!std::isnan(run)) runs += 1, run_sum += run, run_squares += run * run;
      run = 0;
    }
    return {float(count), float(sum / count), float(squares / count - std::pow(sum / count, 2)),
            float(run_squares / runs - std::pow(run_sum / runs, 2))};
  }

  [[nodiscard]] std::vector<CellStatistics> cells(Count block) const {
    std::vector<CellStatistics> all;
    for (Count first = 0; first < samples(); first += block) {
      for (Count c = 0; c < header.channels(); ++c) {
        all.push_back(measure({first, std::min(first + block, samples())}, c));
      }
    }
    return all;
  }

  [[nodiscard]] Cleaning decide(const Mask* mask = nullptr, int threads = 1,
                                const OffPulse* off_pulse = nullptr) const {
    const Count block = choose_block(header, settings, mask);
    return decide_cleaning(header, block, cells(block), settings, mask, threads, false,
                           Broadband::flagged, off_pulse);
  }
};

constexpr Count kCaseBlock = 256;
constexpr Count kCaseChannels = 32;
constexpr Interval kAllChannels{0, kCaseChannels};

/// 64 blocks of 1 s, with a mean of about 60 and a standard deviation of about 10.
FilterbankSpec flagging_spec(std::uint64_t seed = 1, Count bits = 32) {
  return {.shape = {64 * kCaseBlock, 1.0 / kCaseBlock},
          .channels = kCaseChannels,
          .bits = bits,
          .seed = seed};
}

Interval spectra_in(Count first_block, Count blocks = 1) {
  return {first_block * kCaseBlock, (first_block + blocks) * kCaseBlock};
}

std::vector<Count> flagged_cells(const Cleaning& cleaning) {
  std::vector<Count> cells;
  for (Count i = 0; i < std::ssize(cleaning.flagged); ++i) {
    if (cleaning.flagged[i]) cells.push_back(i);
  }
  return cells;
}

TEST(Flagging, BlocksSuitTheDataAndTheMask) {
  const auto block_of = [](Shape shape, Count channels, std::optional<double> seconds = {},
                           Count interval = 0) {
    const Mask mask{.block = interval};
    return choose_block(
        {.observation = {.shape = shape}, .frequencies = std::vector<double>(channels)},
        {.block = seconds}, interval > 0 ? &mask : nullptr);
  };
  EXPECT_EQ(block_of({1 << 23, 64e-6}, 1024), 15'632);
  EXPECT_EQ(block_of({1 << 23, 0.1}, 64), 256);
  EXPECT_EQ(block_of({100, 1e-3}, 64), 100);
  EXPECT_EQ(block_of({1 << 23, 1e-3}, 4096), 8192);
  EXPECT_EQ(block_of({1 << 23, 1e-3}, 64, 0.1), 100);
  EXPECT_EQ(block_of({1000, 1e-9}, 64, 1e9), 1000);
  EXPECT_EQ(block_of({1 << 23, 1e-3}, 64, {}, 4800), 960);
  EXPECT_EQ(block_of({1 << 23, 1e-3}, 64, {}, 4801), 4801);
  EXPECT_EQ(block_of({1 << 23, 1e-3}, 4096, {}, 3000), 9000);
  EXPECT_THROW(block_of({1 << 23, 1e-3}, 4096, 0.1), InputError);
  EXPECT_THROW(block_of({1000, 1e-3}, 8, 0.002), InputError);
}

TEST(Flagging, NoiseIsKeptAtEveryDepthAndSize) {
  std::uint64_t seed = 0;
  for (const Count bits : {1, 2, 4, 8}) {
    for (const Count samples : {40, 100, 300, 8 * 256 + 1, 8 * 256 + 70, 64 * 256}) {
      for (const Count channels : {2, 8, 48}) {
        FilterbankSpec spec = flagging_spec(++seed, bits);
        spec.shape.samples = samples;
        spec.channels = channels;
        EXPECT_EQ(FlaggingCase(spec).decide().summary.share, 0)
            << bits << " " << samples << " " << channels;
      }
    }
  }
}

TEST(Flagging, RedNoiseAndBrightPulsarsAreKept) {
  std::uint64_t seed = 0;
  for (const double knee : {0.3, 3.0, 30.0}) {
    FilterbankSpec spec = flagging_spec(++seed);
    spec.red_knee = knee;
    EXPECT_LT(FlaggingCase(spec).decide().summary.share, 1e-3) << knee;
  }
  for (const double period : {0.1, 0.7146, 0.97, 1.04, 1.9, 3.745, 8.51, 19.3}) {
    for (const double snr : {300, 5000}) {
      for (const double dm : {20, 2000}) {
        FilterbankSpec spec = flagging_spec(++seed);
        spec.bits = seed % 3 == 0 ? 2 : 8;
        spec.pulsars = {{{.period = period, .snr = snr}, dm}};
        EXPECT_LT(FlaggingCase(spec).decide().summary.share, 2e-3)
            << period << " " << snr << " " << dm;
      }
    }
  }
}

TEST(Flagging, ClippedBurstsAreFlagged) {
  for (const Count bits : {1, 2}) {
    FlaggingCase data(flagging_spec(1, bits));
    for (const Count first : {900, 9000, 10'000}) {
      data.alter({first, first + 24}, kAllChannels, [&](float, Count) { return (1 << bits) - 1; });
    }
    const FlagSummary summary = data.decide().summary;
    EXPECT_EQ(summary.flagged_blocks, 3) << bits;
    EXPECT_DOUBLE_EQ(summary.share, 3.0 / 64) << bits;
  }
}

TEST(Flagging, ANarrowGiantPulseIsKept) {
  FlaggingCase data(flagging_spec());
  data.alter({5000, 5001}, kAllChannels, [](float value, Count) { return value + 80; });  // S/N 45
  EXPECT_EQ(data.decide().summary.share, 0);
}

TEST(Flagging, ASteepAndRippledBandIsFlattened) {
  FlaggingCase data(flagging_spec());
  for (Count c = 0; c < kCaseChannels; ++c) {
    const double gain = std::exp(0.2 * double(c)) * (1 + 0.2 * std::sin(0.7 * double(c)));
    data.alter(spectra_in(0, 64), {c, c + 1}, [&](float value, Count) { return gain * value; });
  }
  const Cleaning cleaning = data.decide();
  EXPECT_EQ(cleaning.summary.share, 0);
  for (Count c = 0; c < kCaseChannels; ++c) {
    const CellStatistics whole = data.measure(spectra_in(0, 64), c);
    EXPECT_NEAR((whole.mean - cleaning.means[c]) * cleaning.gains[c], 0, 0.03);
    EXPECT_NEAR(std::sqrt(whole.variance) * cleaning.gains[c], 1, 0.02);
  }

  data.settings.bandpass = false;
  data.header.observation.inverted = true;
  const std::vector<float> gains = data.decide().gains;
  EXPECT_EQ(std::ranges::count(gains, gains[0]), kCaseChannels);
  EXPECT_EQ(std::ranges::count_if(cleaning.gains, [&](float gain) { return gain > -gains[0]; }),
            kCaseChannels / 2);
}

TEST(Flagging, EachKindOfFaultIsFlaggedAndNothingElse) {
  FlaggingCase data(flagging_spec());
  const Interval always = spectra_in(0, 64);
  data.alter(always, {0, 1}, [](float value, Count) { return 2 * value; });
  data.alter(always, {12, 13},
             [](float value, Count i) { return value + 3 * std::sin(0.1 * double(i)); });
  data.alter(always, {20, 21},
             [](float value, Count i) { return value + float(i / kCaseBlock * 7 % 5 * 4); });
  data.alter(spectra_in(9), {3, 4}, [](float value, Count) { return value + 10; });
  data.alter(spectra_in(30), {25, 26}, [](float value, Count) { return 2 * value - 55; });
  // A burst whose last two samples fall in block 41.
  data.alter({41 * kCaseBlock - 60, 41 * kCaseBlock + 2}, kAllChannels,
             [](float value, Count) { return value + 70; });
  data.alter(always, {7, 8}, [](float, Count) { return 3; });
  data.alter(spectra_in(50), kAllChannels, [](float, Count) { return 0; });
  data.alter(spectra_in(55), kAllChannels, [](float, Count) { return NAN; });

  std::vector<Count> expected;
  for (Count cell = 0; cell < 64 * kCaseChannels; ++cell) {
    const Count b = cell / kCaseChannels;
    const Count c = cell % kCaseChannels;
    if (c == 0 || c == 7 || c == 12 || c == 20 || b == 40 || b == 41 || b == 50 || b == 55 ||
        (b == 9 && c == 3) || (b == 30 && c == 25)) {
      expected.push_back(cell);
    }
  }
  const Cleaning cleaning = data.decide();
  EXPECT_EQ(flagged_cells(cleaning), expected);
  EXPECT_EQ(cleaning.summary.flagged_channels, 4);
  EXPECT_EQ(cleaning.summary.flagged_blocks, 4);
  EXPECT_DOUBLE_EQ(cleaning.summary.share, 1 - (28.0 * 60 - 2) / (32 * 64));
  EXPECT_EQ(cleaning.fills[9 * kCaseChannels + 12], 0);
  EXPECT_EQ(data.decide(nullptr, 3).fills, cleaning.fills);

  data.settings.flag_sigma = 0;
  EXPECT_DOUBLE_EQ(data.decide().summary.share, 1 - (31.0 * 63) / (32 * 64));
}

TEST(Flagging, MasksAndListsAreObeyedAndFillsFollowTheDrift) {
  FlaggingCase data(flagging_spec());
  data.alter(spectra_in(0, 64), kAllChannels,
             [](float value, Count i) { return value + 2.0 * double(i) / kCaseBlock; });
  data.settings.channels = {{30, 31}};
  Mask mask{.block = 4 * kCaseBlock, .flagged = std::vector<std::uint8_t>(15 * kCaseChannels)};
  mask.flagged[2 * kCaseChannels + 5] = mask.flagged[14 * kCaseChannels + 6] = 1;
  const Cleaning cleaning = data.decide(&mask);
  EXPECT_EQ(std::ssize(flagged_cells(cleaning)), 2 * 64 + 4 + 8);
  EXPECT_TRUE(cleaning.flagged[63 * kCaseChannels + 6]);
  for (Count b = 8; b < 12; ++b) {
    EXPECT_TRUE(cleaning.flagged[b * kCaseChannels + 5]);
    const float hidden =
        (data.measure(spectra_in(b), 5).mean - cleaning.means[5]) * cleaning.gains[5];
    EXPECT_LT(hidden, -4);
    EXPECT_NEAR(cleaning.fills[b * kCaseChannels + 5], hidden, 0.2);
  }

  data.settings.channels = {{30, 32}};
  EXPECT_THROW((void)data.decide(), InputError);
  data.settings.channels = {{0, 31}};
  EXPECT_THROW((void)data.decide(), InputError);
}

/// The first tenth of each turn of 0.37 s, which comes later at lower frequencies.
PulseWindow early_window() {
  return {{1, 0, 0, 0, 0, 0, 0, 0, 0, 0},
          [](double time, double frequency) { return (time + frequency / 700) / 0.37; }};
}

bool is_in(const PulseWindow& window, const SpectraHeader& header, Count spectrum, Count channel) {
  const double turns = window.turns_at((double(spectrum) + 0.5) * header.observation.shape.tsamp,
                                       header.frequencies[channel]);
  return turns - std::floor(turns) < 0.1;
}

TEST(Flagging, CellsAreMeasuredBetweenThePulses) {
  const PulseWindow window = early_window();
  for (const Count bits : {2, 32}) {
    const auto source = make_simulated_spectra(flagging_spec(3, bits));
    const FlaggingCase whole(*source);
    const std::vector<Count> channels{0, 17};
    const OffPulse off_pulse = measure_off_pulse(
        *source, kCaseBlock, window, channels, std::vector<CellStatistics>(64 * kCaseChannels), 2);
    EXPECT_DOUBLE_EQ(off_pulse.pulse_share, 0.1);
    EXPECT_EQ(off_pulse.cells[1].count, 0);
    for (const Count block : {0, 31, 63}) {
      for (const Count c : channels) {
        FlaggingCase cut = whole;
        Count kept = 0;
        for (Count i = block * kCaseBlock; i < (block + 1) * kCaseBlock; ++i) {
          if (!is_in(window, whole.header, i, c))
            cut.values[kept++ * kCaseChannels] = whole.values[i * kCaseChannels + c];
        }
        const CellStatistics expected = cut.measure({0, kept}, 0);
        const CellStatistics& cell = off_pulse.cells[block * kCaseChannels + c];
        EXPECT_EQ(cell.count, expected.count);
        EXPECT_FLOAT_EQ(cell.mean, expected.mean);
        EXPECT_FLOAT_EQ(cell.variance, expected.variance);
        EXPECT_FLOAT_EQ(cell.run_variance, expected.run_variance);
      }
    }
  }
}

TEST(Flagging, OnlyWhatKeepsToThePulsesIsGivenBack) {
  FlaggingCase quiet(flagging_spec());
  const Interval always = spectra_in(0, 64);
  quiet.alter(always, {12, 13},
              [](float value, Count i) { return value + 3 * std::sin(0.1 * double(i)); });
  FlaggingCase pulsed = quiet;
  for (const Count c : {5, 12, 20}) {
    pulsed.alter(always, {c, c + 1}, [&](float value, Count i) {
      return value + (is_in(early_window(), pulsed.header, i, c) ? 15.0F : 0.0F);
    });
  }
  pulsed.alter(spectra_in(40), {25, 26}, [](float value, Count) { return 3 * value; });
  const Cleaning before = pulsed.decide();
  EXPECT_EQ(before.summary.flagged_channels, 3);

  const OffPulse off_pulse{quiet.cells(kCaseBlock), 0.1};
  const Cleaning after = pulsed.decide(nullptr, 1, &off_pulse);
  EXPECT_EQ(after.given_back, 2 * 64);
  EXPECT_EQ(after.summary.flagged_channels, 1);
  EXPECT_EQ(after.gains[12], 0);
  EXPECT_TRUE(after.flagged[40 * kCaseChannels + 25]) << "one cell may be under a pulse by chance";
}

TEST(Flagging, RealInterferenceGoesAndARealPulsarStays) {
  const char* folder = std::getenv("PLEAT_REAL_DATA");
  if (!folder) GTEST_SKIP() << "PLEAT_REAL_DATA is not set";
  const auto clean = [&](const std::string& name) {
    return FlaggingCase(*open_spectra({folder + ("/filterbank/" + name)}, {}).source).decide();
  };
  EXPECT_EQ(clean("tutorial.fil").summary.share, 0);
  for (const char* name : {"parkes_1bit.fil", "parkes_8bit_1.fil"}) {
    const Cleaning cleaning = clean(name);
    EXPECT_LT(cleaning.summary.share, 0.07) << name;
    // At 8 bits, their runs vary 8 to 13 times as much as those of white noise.
    for (const Count c : {777, 786, 787, 788, 816}) EXPECT_EQ(cleaning.gains[c], 0) << name;
  }
}

}  // namespace
}  // namespace pleat::test
