#include "pulses/mean_profile.hpp"

#include <cmath>
#include <numbers>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"

namespace pleat::pulses {
namespace {

constexpr double kBinsInWidth = 32;
constexpr Bounds<double> kProfileBins{128, 1 << 15};
constexpr double kFewestLevelCoadds = 64;
constexpr double kHighestHarmonic = 0.75;  // of the rate of the coadds
constexpr double kFaintestWing = 0.003;    // of the peak
constexpr double kCoreWidths = 1.2;        // on each side of the train's phase
constexpr std::size_t kMostWindows = 4;

/// Bins that no coadd fell in get a straight line between their neighbours.
void fill_means(std::span<const WeightedMean> parts, std::span<float> means) {
  const Count size = std::ssize(parts);
  std::vector<Count> filled;
  for (Count b = 0; b < size; ++b) {
    if (parts[b].count > 0) filled.push_back(b);
  }
  std::ranges::fill(means, 0.0F);
  for (std::size_t i = 0; i < filled.size(); ++i) {
    const Count from = filled[i];
    const Count to = i + 1 < filled.size() ? filled[i + 1] : filled[0] + size;
    for (Count b = from; b < to; ++b) {
      means[b % size] = static_cast<float>(
          std::lerp(parts[from].mean(), parts[to % size].mean(),
                    static_cast<double>(b - from) / static_cast<double>(to - from)));
    }
  }
}

/// The mean of the noise's power around each harmonic. Its far upper harmonics are raised, in case
/// it is red.
std::vector<double> noise_levels(std::span<const std::complex<float>> noise) {
  const Count last = std::ssize(noise) - 1;
  std::vector<double> totals{0};
  for (Count k = 1; k <= last; ++k)
    totals.push_back(totals.back() +
                     static_cast<double>(k) * std::norm(std::complex<double>(noise[k])));
  std::vector<double> levels(noise.size());
  for (Count k = 1; k <= last; ++k) {
    const Count from = k / 2;
    const Count to = std::min(last, k * 3 / 2 + 6);
    levels[k] = (totals[to] - totals[from]) / static_cast<double>((to - from) * k);
  }
  return levels;
}

/// The harmonic after which more would add more noise than they take out of the signal.
Count last_useful(std::span<const std::complex<float>> signal, std::span<const double> levels) {
  Count best = 0;
  double gain = 0;
  for (Count k = 1; k < std::ssize(signal); ++k) {
    gain += std::norm(std::complex<double>(signal[k])) / levels[k] - 2;
    if (gain < 0) continue;
    best = k;
    gain = 0;
  }
  return best;
}

}  // namespace

MeanProfile::MeanProfile(const Trace& trace, const PulseTrain& train) : train_(train) {
  // Finer than the coadds, as these fall at other phases in each turn.
  const double wanted = std::max(kBinsInWidth / train.ducy, std::min(train.snr, 1024.0));
  const double bins = std::clamp(std::min(wanted, 8 * train.period / trace.tsamp), kProfileBins.min,
                                 kProfileBins.max);
  bins_.resize(Count{1} << ceil_log2(static_cast<Count>(bins)));
  const RealFft fft(std::ssize(bins_));
  const std::vector<double> noise = fold(trace, fft);
  confine(find_windows(), noise, fft);
}

void MeanProfile::for_each_coadd(const Trace& trace, Interval coadds, const auto& body) const {
  const auto bins = static_cast<double>(bins_.size());
  const double rate = 1 / train_.period;
  // Enough whole turns that the first coadd's are positive, and so can be truncated.
  const double start =
      2.5 - train_.phase +
      std::ceil(2 * std::abs(static_cast<double>(coadds.begin)) * trace.tsamp * rate);
  constexpr Count kRun = 64;  // coadds over which the phase is taken to be linear
  const auto turns_at = [&](Count coadd) {
    const double time = (static_cast<double>(coadd) + 0.5) * trace.tsamp;
    return source_time(train_.motion, time, trace.frame) * rate + start;
  };
  for (Count first = coadds.begin; first < coadds.end; first += kRun) {
    const double from = turns_at(first);
    const double each = (turns_at(first + kRun) - from) / kRun;
    for (Count i = first; i < std::min(first + kRun, coadds.end); ++i) {
      const double turns = from + static_cast<double>(i - first) * each;
      body(i, (turns - static_cast<double>(static_cast<Count>(turns))) * bins);
    }
  }
}

// Odd turns less even ones leave the noise, whatever its spectrum.
std::vector<double> MeanProfile::fold(const Trace& trace, const RealFft& fft) {
  const Count bins = std::ssize(bins_);
  const RunningSum sums(trace.values);
  // A mean over whole turns has none of the profile in it.
  const double per_turn = train_.period / trace.tsamp;
  const double span = per_turn * std::ceil(kFewestLevelCoadds / per_turn);
  const double latest = std::max(0.0, static_cast<double>(trace.values.size()) - span);
  std::vector<WeightedMean> halves(2 * bins);
  Count half = 0;
  double previous = 0;
  for_each_coadd(trace, {0, std::ssize(trace.values)}, [&](Count i, double place) {
    if (place < std::exchange(previous, place)) half = bins - half;
    if (std::isnan(trace.values[i])) return;
    const double first = std::clamp(static_cast<double>(i) + 0.5 - span / 2, 0.0, latest);
    halves[half + static_cast<Count>(place)].add(trace.values[i] -
                                                 sums.between(first, first + span).mean());
  });

  FftBuffer profile(bins);
  FftBuffer noise(bins);
  const std::span even = std::span(halves).first(bins);
  const std::span odd = std::span(halves).last(bins);
  fill_means(even, profile.values());
  fill_means(odd, noise.values());
  for (Count b = 0; b < bins; ++b) {
    noise.values()[b] = (noise.values()[b] - profile.values()[b]) / 2;
    even[b] = even[b] + odd[b];
  }
  fill_means(even, profile.values());
  fft.forward(profile);
  fft.forward(noise);
  std::vector<double> levels = noise_levels(noise.spectrum());

  // A pulse that varies much looks like noise, but has these harmonics for sure.
  const Count useful =
      std::max(last_useful(profile.spectrum(), levels), static_cast<Count>(1 / train_.ducy));
  // Noise in harmonics near the rate of the coadds would come back as a slow wave.
  const Count last = std::min(useful, static_cast<Count>(kHighestHarmonic * per_turn));
  std::fill(levels.begin() + std::min(last + 1, std::ssize(levels)), levels.end(), HUGE_VAL);
  for (Count k = 0; k <= bins / 2; ++k) {
    // Binning blurs it once, and interpolation twice.
    const double angle = std::numbers::pi * static_cast<double>(k) / static_cast<double>(bins);
    const double gain =
        k == 0 || k > last ? 0 : std::pow(angle / std::sin(angle), 3) / static_cast<double>(bins);
    profile.spectrum()[k] *= static_cast<float>(gain);
  }
  fft.inverse(profile);
  std::ranges::copy(profile.values(), bins_.begin());
  return levels;
}

std::vector<Interval> MeanProfile::find_windows() const {
  const Count bins = std::ssize(bins_);
  std::vector<double> heights(bins_.begin(), bins_.end());
  const double middle = median_of(heights);
  for (double& height : heights) height = std::abs(height - middle);
  const double least =
      std::max(least_shown(static_cast<double>(bins)) * 1.4826 * median_of(heights),
               kFaintestWing * std::ranges::max(heights));
  const auto width =
      static_cast<Count>(std::ceil(std::min(train_.ducy, 0.5) * static_cast<double>(bins)));
  std::vector<bool> is_on(bins);
  for (Count b = 0, marked = -width; b < bins; ++b) {
    const bool is_core =
        static_cast<double>(std::abs(b - bins / 2)) < kCoreWidths * static_cast<double>(width);
    if (!is_core && !(heights[b] > least)) continue;
    for (marked = std::max(marked, b - width); marked <= b + width; ++marked)
      is_on[(marked + bins) % bins] = true;
  }

  const Count start = std::find(is_on.begin(), is_on.end(), false) - is_on.begin();
  if (start == bins) return {{0, bins}};
  std::vector<Interval> windows;
  for (Count b = start + 1; b < start + bins; ++b) {
    if (!is_on[b % bins]) continue;
    if (!is_on[(b - 1) % bins]) windows.push_back({b, b});
    windows.back().end = b + 1;
  }
  if (windows.size() <= kMostWindows) return windows;
  const auto peak_of = [&](const Interval& window) {
    double peak = 0;
    for (Count b = window.begin; b < window.end; ++b) peak = std::max(peak, heights[b % bins]);
    return peak;
  };
  std::ranges::sort(windows, std::greater(), peak_of);
  // Many that are alike are the pulses of a faster source, which is then taken to be steady.
  windows.resize(2 * peak_of(windows[kMostWindows]) > peak_of(windows.front()) ? 0 : kMostWindows);
  return windows;
}

// Red noise would otherwise pass for a part of the profile.
void MeanProfile::confine(std::span<const Interval> windows, std::span<const double> noise,
                          const RealFft& fft) {
  const Count bins = std::ssize(bins_);
  const auto size = static_cast<double>(bins);
  for (const Interval& window : windows)
    windows_.push_back({static_cast<double>(window.begin) / size - 0.5,
                        static_cast<double>(window.end) / size - 0.5});
  if (windows.empty()) return;
  if (windows.front().size() == bins) {
    const float least = std::ranges::min(bins_);
    for (float& value : bins_) value -= least;
    return;
  }

  std::vector<float> between(bins_);
  for (const Interval& window : windows) {
    for (Count b = window.begin; b < window.end; ++b) between[b % bins] = NAN;
  }
  const auto level_from = [&](Count first, Count count) {
    WeightedMean part;
    for (Count b = first + bins; b < first + bins + count; ++b) {
      if (!std::isnan(between[b % bins])) part.add(between[b % bins]);
    }
    return part.mean();
  };
  FftBuffer outside(bins);
  std::ranges::copy(bins_, outside.values().begin());
  for (const Interval& window : windows) {
    const Count side = ceil_div(window.size(), 2);
    const double first = level_from(window.begin - side, side);
    const double last = level_from(window.end, side);
    for (Count b = window.begin; b < window.end; ++b) {
      outside.values()[b % bins] = static_cast<float>(
          std::lerp(first, last,
                    (static_cast<double>(b - window.begin) + static_cast<double>(side) / 2) /
                        static_cast<double>(window.size() + side)));
    }
  }
  for (Count b = 0; b < bins; ++b) bins_[b] -= outside.values()[b];
  fft.forward(outside);
  for (Count k = 0; k <= bins / 2; ++k) {
    std::complex<float>& harmonic = outside.spectrum()[k];
    if (k == 0 || !is_shown_in_series(std::norm(std::complex<double>(harmonic)) / noise[k]))
      harmonic = 0;
  }
  fft.inverse(outside);
  for (Count b = 0; b < bins; ++b) bins_[b] += outside.values()[b] / static_cast<float>(bins);
}

std::vector<float> MeanProfile::along(const Trace& trace, Count margin) const {
  const Count bins = std::ssize(bins_);
  std::vector<float> values(std::ssize(trace.values) + 2 * margin);
  for_each_coadd(trace, {-margin, std::ssize(trace.values) + margin}, [&](Count i, double place) {
    const auto next = static_cast<Count>(place + 0.5);  // NOLINT(bugprone-incorrect-roundings)
    const float before = bins_[(next - 1) & (bins - 1)];
    const auto share = static_cast<float>(place + 0.5 - static_cast<double>(next));
    values[i + margin] = before + share * (bins_[next & (bins - 1)] - before);
  });
  return values;
}

}  // namespace pleat::pulses
