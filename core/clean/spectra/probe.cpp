#include "clean/spectra/probe.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/maths/medians.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/outliers.hpp"

namespace pleat {
namespace {

constexpr Count kProbeValues = Count{1} << 22;
constexpr Bounds<Count> kProbeSpectra{4, 2048};
constexpr Count kProbeStretch = 64;  // spectra
/// More channels than this leave the probe too few spectra to show which values are common.
constexpr Count kMostRuledChannels = kProbeValues / kProbeStretch;
/// Margins are read twice, so they are kept short beside a read.
constexpr Count kMostMarginBytes = Count{1} << 16;
/// If more of the probe than this seems lost, runs are in the nature of the data.
constexpr double kMostLostShare = 0.8;
constexpr int kLearningRounds = 3;
/// A channel's lowest or highest value is a stray if it lies so many standard deviations out, and
/// makes up this share of the values that get three quarters as far.
constexpr double kStraySigmas = 4;
constexpr double kStrayShare = 0.9;
constexpr Count kSpreadValues = 127;  // of a channel, enough to tell what is far out
/// Noise within a factor of 2^this of 1 is left as it is.
constexpr int kMostNoiseExponent = 32;
/// A level of so many times the noise costs a cell's mean, which is a float, 10 of its 24 bits.
constexpr double kMostLevel = 1024;

/// The stretches, one after another.
struct Probe {
  explicit Probe(const SpectrumSource& source, int team = 1)
      : channels(source.header().channels()), threads(team) {
    const SpectraHeader& header = source.header();
    const Count all = header.observation.shape.samples;
    spectra =
        std::min(all, std::clamp(kProbeValues / channels, kProbeSpectra.min, kProbeSpectra.max));
    stretch = std::min(spectra, kProbeStretch);
    const Count stretches = spectra / stretch;
    spectra = stretches * stretch;
    values.resize(spectra * channels);
    if (header.encoding == Encoding::bytes) bytes.resize(values.size());
    const auto room = bytes.empty() ? std::as_writable_bytes(std::span(values))
                                    : std::as_writable_bytes(std::span(bytes));
    const Count size = stretch * header.spectrum_bytes();
    for (Count i = 0; i < stretches; ++i) {
      const Count first = i * all / stretches + (all / stretches - stretch) / 2;
      source.read({first, first + stretch}, room.subspan(i * size, size));
    }
    std::ranges::copy(bytes, values.begin());
  }

  /// Makes the values that the rule finds NaN, and returns how many more that makes missing.
  Count drop_lost(const LossRule& rule) {
    const auto missing = [&] {
      return std::ranges::count_if(values, [](float value) { return std::isnan(value); });
    };
    const Count before = missing();
    const Count size = stretch * channels;
    parallel_for(spectra / stretch, threads, [&](Count index, int) {
      const Count first = index * size;
      const std::span part = std::span(values).subspan(first, size);
      if (bytes.empty()) {
        mark_lost<float>(rule, std::vector(part.begin(), part.end()), {0, stretch}, NAN, part);
        return;
      }
      std::vector<std::uint8_t> lost(size);
      mark_lost<std::uint8_t>(rule, std::span(bytes).subspan(first, size), {0, stretch}, 1, lost);
      for (Count i = 0; i < size; ++i) {
        if (lost[i] != 0) part[i] = NAN;
      }
    });
    return missing() - before;
  }

  /// Short losses that come often would pass for a common value, but noise has no lone value far
  /// out.
  void drop_strays(Count channel) {
    std::vector<float> column(spectra);
    float lowest = INFINITY;
    float highest = -INFINITY;
    for (Count t = 0; t < spectra; ++t) {
      column[t] = at(t, channel);
      lowest = std::min(lowest, column[t]);
      highest = std::max(highest, column[t]);
    }
    std::vector<double> some;
    for (Count t = 0; t < spectra; t += ceil_div(spectra, kSpreadValues)) some.push_back(column[t]);
    const Spread usual = spread_of(std::move(some));
    for (const float stray : {lowest, highest}) {
      const double distance = stray - usual.centre;
      if (!(usual.sigma > 0 && std::abs(distance) > kStraySigmas * usual.sigma)) continue;
      const auto near = std::ranges::count_if(
          column, [&](float value) { return (value - usual.centre) / distance > 0.75; });
      const auto same = std::ranges::count(column, stray);
      if (static_cast<double>(same) < kStrayShare * static_cast<double>(near)) continue;
      for (Count t = 0; t < spectra; ++t) {
        if (column[t] == stray) values[t * channels + channel] = NAN;
      }
    }
  }

  /// Neighbouring channels share cache lines, so a thread takes several.
  void for_each_channel(const auto& body) const {
    parallel_pieces(channels, 16, threads, [&](Interval some, int) {
      for (Count c = some.begin; c < some.end; ++c) body(c);
    });
  }

  [[nodiscard]] float at(Count t, Count channel) const { return values[t * channels + channel]; }

  Count channels;
  int threads;
  Count spectra = 0;
  Count stretch = 0;
  std::vector<float> values;
  std::vector<std::uint8_t> bytes;  // the same as they were read, if they are bytes
};

/// Of something that happened `count` times out of `tries`. Errs on the low side.
Count surprise_of(Count count, Count tries) {
  return static_cast<Count>(
      LossRule::kBit * std::log2(static_cast<double>(tries + 1) / static_cast<double>(count + 1)));
}

Count needed_to_lose(double surprise) {
  return static_cast<Count>(std::ceil(LossRule::kLost / std::max(surprise, 1e-3)));
}

/// Fills in the channel's part of the rule, and returns the least surprise of a repeat.
Count learn_channel(const Probe& probe, Count c, LossRule& rule) {
  const bool floats = probe.bytes.empty();
  std::array<Count, LossRule::kCodes> counts{};
  std::array<float, LossRule::kCodes> latest{};
  Count present = 0;
  Count repeats = 0;
  double sum = 0;
  float ceiling = -INFINITY;
  for (Count t = 0; t < probe.spectra; ++t) {
    const float value = probe.at(t, c);
    if (std::isnan(value)) continue;
    // Floats that merely share a code do not make each other common.
    const std::uint8_t code = floats ? LossRule::code(value) : static_cast<std::uint8_t>(value);
    counts[code] += !floats || value == latest[code];
    latest[code] = value;
    ++present;
    repeats += t > 0 && value == probe.at(t - 1, c);
    sum += value;
    ceiling = std::max(ceiling, rule.sign * value);
  }
  const Count commonest = std::ranges::max(counts);
  rule.means[c] = static_cast<float>(rule.sign * sum / static_cast<double>(present));
  // A dead channel holds no pulse.
  rule.ceilings[c] = commonest + 1 < present ? ceiling : INFINITY;
  // Floats may be a few levels whose scale keeps changing, which only their repeats show.
  const Count least = floats ? repeats : 0;
  const Count rarest = surprise_of(least, present);
  for (Count code = 0; code < LossRule::kCodes; ++code) {
    rule.surprises[c * LossRule::kCodes + code] = static_cast<std::uint8_t>(
        counts[code] > least ? surprise_of(counts[code], present) : rarest);
  }
  return surprise_of(std::max(commonest, repeats), present);
}

LossRule rule_from(const Probe& probe, const SpectraHeader& header) {
  const Count channels = probe.channels;
  LossRule rule{.channels = channels,
                .surprises = std::vector<std::uint8_t>(channels * LossRule::kCodes),
                .sign = header.observation.inverted ? -1.0F : 1.0F,
                .means = std::vector<float>(channels),
                .ceilings = std::vector<float>(channels)};
  const Count codes = probe.bytes.empty() || header.bits >= 8 ? LossRule::kCodes : 1 << header.bits;
  std::vector<double> of_repeats(channels);
  std::vector<double> of_rarest(channels);
  probe.for_each_channel([&](Count c) {
    of_repeats[c] = static_cast<double>(learn_channel(probe, c, rule));
    of_rarest[c] = std::ranges::max(std::span(rule.surprises).subspan(c * LossRule::kCodes, codes));
  });
  rule.shortest = std::max<Count>(needed_to_lose(median_of(of_rarest)), 2);
  rule.reach = std::min({2 * needed_to_lose(median_of(of_repeats)), kProbeStretch,
                         std::max<Count>(kMostMarginBytes / header.spectrum_bytes(), 1)});
  const auto repeats_for = [&](double surprise) {
    const Count needed = needed_to_lose(surprise);
    return needed <= rule.reach ? static_cast<std::uint8_t>(needed) : LossRule::kNever;
  };
  double of_strip = 0;
  for (Count c = 0; c < channels; ++c) {
    rule.repeats.push_back(repeats_for(of_repeats[c]));
    of_strip += of_repeats[c];
    if ((c + 1) % LossRule::kStrip != 0) continue;
    rule.strip_repeats.push_back(repeats_for(of_strip));
    of_strip = 0;
  }
  return rule;
}

/// Losses make their own value seem common, so it learns again without those that it has found.
std::optional<LossRule> learn_and_drop(Probe& probe, const SpectraHeader& header) {
  if (probe.channels > kMostRuledChannels) return {};
  probe.for_each_channel([&](Count c) { probe.drop_strays(c); });
  LossRule rule = rule_from(probe, header);
  Count lost = 0;
  for (int round = 1; round < kLearningRounds; ++round) {
    const Count more = probe.drop_lost(rule);
    if (more == 0) break;
    lost += more;
    rule = rule_from(probe, header);
  }
  if (static_cast<double>(lost) > kMostLostShare * static_cast<double>(probe.values.size()))
    return {};
  return rule;
}

}  // namespace

std::optional<LossRule> learn_loss_rule(const SpectrumSource& source, int threads) {
  Probe probe(source, threads);
  return learn_and_drop(probe, source.header());
}

Reading choose_reading(const SpectrumSource& source, bool mends) {
  Reading reading{.marks_lost = mends};
  if (source.header().encoding == Encoding::bytes) return reading;
  Probe probe(source);
  if (mends && !learn_and_drop(probe, source.header())) probe = Probe(source);

  std::vector<float> levels(probe.channels);
  std::vector<double> noises(probe.channels);
  bool has_large_level = false;
  for (Count c = 0; c < probe.channels; ++c) {
    std::vector<double> values(probe.spectra);
    std::vector<double> rises;
    for (Count t = 0; t < probe.spectra; ++t) {
      values[t] = probe.at(t, c);
      if (t > 0 && values[t] != values[t - 1]) rises.push_back(std::abs(values[t] - values[t - 1]));
    }
    const double level = median_of(std::move(values), Middle::upper);
    levels[c] = std::isfinite(level) ? static_cast<float>(level) : 0;
    noises[c] = median_of(std::move(rises));
    has_large_level = has_large_level || std::abs(level) > kMostLevel * noises[c];
  }
  if (mends && has_large_level) reading.offsets = std::move(levels);
  const double noise = median_of(std::move(noises));
  if (std::isnormal(noise) && std::abs(std::ilogb(noise)) > kMostNoiseExponent) {
    reading.exponent = -std::ilogb(noise);
  }
  return reading;
}

}  // namespace pleat
