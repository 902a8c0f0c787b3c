#include "candidates/refine/parts.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"

namespace pleat::refine {
namespace {

constexpr Count kBandParts = 6;         // snr_other_freqs leaves out one in so many sub-bands
constexpr Count kTransmitterParts = 4;  // a transmitter has at most one in so many, and an edge
constexpr double kLeakage = 0.1;        // of its signal, into each of the others
constexpr Count kFewestSubbands = 8;
constexpr double kLeastFurtherPulse = 0.2;  // of the height of the first

/// The S/N without the `count` best parts, or NaN if no others have data.
double snr_without_best(std::span<const Part> all, Count count) {
  std::vector<Part> parts(all.begin(), all.end());
  std::ranges::sort(parts, std::greater(), &Part::signal);
  const Part rest =
      std::accumulate(parts.begin() + std::min(count, std::ssize(parts)), parts.end(), Part());
  return rest.share > 0.01 ? rest.snr() : NAN;
}

double mean_of(std::span<const double> snrs) {
  return std::reduce(snrs.begin(), snrs.end()) / static_cast<double>(snrs.size());
}

/// The log-likelihood of S/Ns whose true values are exponential above a floor, as those of scintles
/// are.
double as_scintles(std::span<const double> snrs, double floor) {
  const double mean = std::max(mean_of(snrs) - floor, 0.25);
  double sum = 0;
  for (const double snr : snrs) {
    const double own = std::max(snr - floor, -30.0);
    sum += std::log(std::erfc((1 / mean - own) / std::numbers::sqrt2) / 2 / mean) +
           (0.5 / mean - own) / mean;
  }
  return sum;
}

/// Likewise, of values that scatter about a mean by at least their noise, and at most by `most`.
double as_scatter(std::span<const double> snrs, double mean, double most) {
  const auto count = static_cast<double>(snrs.size());
  double squares = 0;
  for (const double snr : snrs) squares += (snr - mean) * (snr - mean);
  const double variance = std::clamp(squares / count, 1.0, 1 + most * most);
  return -(squares / variance + count * std::log(2 * std::numbers::pi * variance)) / 2;
}

/// Whether a signal in a few sub-bands explains them better than one across the band does. The
/// suppression of interference may have lowered them all.
bool is_narrowband(std::vector<double> snrs) {
  std::ranges::sort(snrs, std::greater());
  const double broad =
      std::max({as_scintles(snrs, 0), as_scintles(snrs, std::min(snrs.back() + 1, 0.0)),
                as_scatter(snrs, mean_of(snrs), HUGE_VAL)});
  double choices = 1;
  for (Count few = 1; few <= std::ssize(snrs) / kTransmitterParts + 1; ++few) {
    choices *= static_cast<double>(std::ssize(snrs) - few + 1) / static_cast<double>(few);
    const std::span in = std::span(snrs).first(few);
    const std::span out = std::span(snrs).subspan(few);
    const double narrow =
        as_scintles(in, 0) + as_scatter(out, std::min(mean_of(out), 0.0), kLeakage * mean_of(in));
    if (is_shown(narrow - broad, choices)) return true;
  }
  return false;
}

}  // namespace

void weigh_parts(std::span<const Part> subints, std::span<const Part> subbands,
                 Refinement& refined) {
  for (const Part& part : subints) refined.subint_snrs.push_back(static_cast<float>(part.snr()));
  refined.snr_other_times = snr_without_best(subints, 2);

  // Flagged sub-bands have next to no noise.
  std::vector<double> live;
  for (const Part& part : subbands) {
    if (part.share * static_cast<double>(subbands.size()) > 0.1) live.push_back(part.snr());
  }
  if (std::ssize(live) < kFewestSubbands) return;
  refined.snr_other_freqs = snr_without_best(subbands, ceil_div(std::ssize(live), kBandParts));
  refined.is_narrowband = is_narrowband(std::move(live));
}

std::vector<double> fitted_spectrum(std::span<const Part> subbands) {
  const Count count = std::ssize(subbands);
  // For each number of the first sub-bands: their best cuts' surplus, and their last block's start.
  std::vector<std::pair<double, Count>> best(count + 1, {-HUGE_VAL, 0});
  best[0].first = 0;
  for (Count end = 1; end <= count; ++end) {
    Part block;
    for (Count begin = end - 1; begin >= 0; --begin) {
      block = block + subbands[begin];
      const double own = surplus(gain_of(block.snr()), static_cast<double>(count));
      best[end] = std::max(best[end], {best[begin].first + own, begin});
    }
  }
  std::vector<double> signals(count);
  for (Count end = count; end > 0; end = best[end].second) {
    const Count begin = best[end].second;
    const Part block = std::accumulate(subbands.begin() + begin, subbands.begin() + end, Part());
    if (end - begin < count && !is_shown(gain_of(block.snr()), static_cast<double>(count)))
      continue;
    for (Count f = begin; f < end; ++f) signals[f] = block.signal / block.share * subbands[f].share;
  }
  return signals;
}

// Equal pulses leave only every nth harmonic, so further pulses raise those over the others.
Count pulses_in_profile(std::span<const Part> harmonics) {
  const Part all = std::accumulate(harmonics.begin(), harmonics.end(), Part());
  std::pair<double, Count> best{0, 1};
  for (Count pulses = 2; pulses <= std::ssize(harmonics); ++pulses) {
    Part kept;
    for (Count k = pulses; k <= std::ssize(harmonics); k += pulses) kept = kept + harmonics[k - 1];
    const Part rest{all.signal - kept.signal, all.share - kept.share};
    if (!(kept.share > 0 && rest.share > 0)) continue;
    const auto count = static_cast<double>(pulses);
    const double raised = kept.signal / kept.share;
    const double others = rest.signal / rest.share;
    // A template's misfit also raises some harmonics, but only by a part of its pulse.
    if (raised - others < kLeastFurtherPulse * (raised + (count - 1) * others)) continue;
    const double snr = (raised - others) / std::sqrt(1 / kept.share + 1 / rest.share);
    best = std::max(best, {gain_of(snr) - cost_of(count * count), pulses});
  }
  return best.second;
}

}  // namespace pleat::refine
