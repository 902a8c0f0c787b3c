#include "plan/fourier/fourier_trials.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pleat {
namespace {

constexpr Count kLeastSpectrumSize = 32;
constexpr Count kFewestCoadds = 256;
/// Hz times the square of the bins, which the independent trials in each second of data go by. A
/// range of this many has chance peaks over S/N 7 a fifteenth as often as the tree has from 0.1 s
/// on.
constexpr double kUsualTrialRate = 1e5;

/// Noise passes an S/N of z about exp(-z^2 / 2) times in each trial.
double threshold_for(const Range& range, const ThresholdSettings& threshold) {
  if (threshold.snr_min) return *threshold.snr_min;
  const double rate = (1 / range.period.min - 1 / range.period.max) * std::pow(range.bins.min, 2);
  return std::sqrt(kUsualSnrMin * kUsualSnrMin +
                   2 * std::log(std::max(1.0, rate / kUsualTrialRate)));
}

}  // namespace

// A coadd is at most half a bin, which costs the narrowest template 1% of its S/N. It is then made
// as short as the transform has room for.
SpectrumShape make_spectrum_shape(std::span<const Range> ranges, const Shape& shape) {
  double longest = static_cast<double>(shape.samples) / kFewestCoadds;
  for (const Range& range : ranges) {
    longest =
        std::min(longest, range.period.min / shape.tsamp / static_cast<double>(2 * range.bins.min));
  }
  const Count fewest = shape.samples / std::max<Count>(1, static_cast<Count>(longest));
  const Count size = std::max(kLeastSpectrumSize, Count{2} << ceil_log2(fewest));
  const Count factor = shape.samples / (size / 2 + 1) + 1;
  return {factor, shape.samples / factor, size, shape.tsamp * static_cast<double>(factor)};
}

double template_gain(double width, Count harmonic) {
  const double angle = std::numbers::pi * width / kSigmasInWidth * static_cast<double>(harmonic);
  return std::exp(-2 * angle * angle);
}

std::vector<double> FourierTrials::weights_at(int level) const {
  std::vector<double> weights(bins_at(level) / 2 + 1);
  const double width = static_cast<double>(widths[level]) / static_cast<double>(lattice_bins());
  double squares = 0;
  for (Count k = 1; k <= harmonics_at(level); ++k) {
    weights[k] = template_gain(width, k);
    squares += weights[k] * weights[k];
  }
  for (double& weight : weights) weight /= std::sqrt(squares);
  return weights;
}

SpectrumRuler FourierTrials::ruler() const {
  const double oversampling =
      static_cast<double>(spectrum.size) / static_cast<double>(2 * spectrum.middle() + 1);
  return {static_cast<std::uint64_t>(std::ldexp(oversampling, 61)), 35 - ceil_log2(2 * bins)};
}

Count FourierTrials::reach() const {
  std::uint64_t most = 0;
  for (int level = 0; level < levels(); ++level) {
    most = std::max(most, position(step_of(level, trial_at(level, 0))) * (bins_at(level) / 2));
  }
  return static_cast<Count>(most >> 32) + 2;
}

Interval FourierTrials::cells() const {
  return {steps().min / bins - 1, steps().max / bins + 3};
}

double FourierTrials::period_of(Count step) const {
  return spectrum.duration() * static_cast<double>(2 * bins) / static_cast<double>(step);
}

Count FourierTrials::folded_bins() const {
  Count all = 0;
  for (int level = 0; level < levels(); ++level) all += trials_at(level).size() * bins_at(level);
  return all;
}

int FourierTrials::level_of(Count width) const {
  const double octaves = std::log2(static_cast<double>(width) / kNarrowestWidth);
  return std::clamp(static_cast<int>(std::lround(octaves)), 0, levels() - 1);
}

// From the start to time 0, a train goes through as many bins of the lattice as its step says.
Peak FourierTrials::peak(Count range, const FourierPoint& point, float snr) const {
  return {.range = range,
          .trial = finest.end - 1 - (point.step + 2) / 4,
          .period = period_of(point.step),
          .snr = snr,
          .width = point.width,
          .bins = lattice_bins(),
          .first_bin = (point.centre + point.step - point.width / 2) & (lattice_bins() - 1)};
}

FourierPoint FourierTrials::point_of(const Peak& peak) const {
  const Count step = std::llround(period_of(1) / peak.period);
  return {step, (peak.first_bin + peak.width / 2 - step) & (lattice_bins() - 1), peak.width};
}

FourierTrials FourierTrials::only(Count row) const {
  FourierTrials one = *this;
  one.finest = {finest.end - 1 - row, finest.end - row};
  return one;
}

FourierTrials make_fourier_trials(const Range& range, const SpectrumShape& spectrum,
                                  const ThresholdSettings& threshold) {
  FourierTrials trials{
      .spectrum = spectrum, .bins = range.bins.min, .snr_min = threshold_for(range, threshold)};
  const auto trial_near = [&](double period) {
    return std::max<Count>(trials.bins, std::llround(trials.period_of(4) / period));
  };
  trials.finest = {trial_near(range.period.max), trial_near(range.period.min) + 1};
  for (Count width = kNarrowestWidth; 2 * width <= trials.lattice_bins(); width *= 2)
    trials.widths.push_back(width);
  return trials;
}

}  // namespace pleat
