#include "backend/reference/fourier.hpp"

#include <algorithm>
#include <numbers>

#include "base/maths/textbook_fft.hpp"
#include "base/parallel.hpp"

namespace pleat::reference {
namespace {

constexpr Count kTrialsInPiece = 256;

std::complex<double> nearest(const Amplitudes& amplitudes, std::uint64_t position) {
  const std::size_t index = (position + (1U << 31)) >> 32;
  return index < amplitudes.size() ? amplitudes[index] : 0;
}

/// By Lagrange's polynomial.
std::complex<double> interpolated(const Amplitudes& amplitudes, std::uint64_t position) {
  const Count first = static_cast<Count>(position >> 32) - (kTaps / 2 - 1);
  const double x = std::ldexp(static_cast<double>(position - (first << 32)), -32);
  std::complex<double> sum;
  for (int tap = 0; tap < kTaps; ++tap) {
    double weight = 1;
    for (int other = 0; other < kTaps; ++other)
      weight *= other == tap ? 1 : (x - other) / (tap - other);
    sum += weight * amplitudes[first + tap];
  }
  return sum;
}

/// The S/N of one level's template at each bin of a profile.
class Profiler {
 public:
  Profiler(const FourierTrials& trials, int level)
      : weights_(trials.weights_at(level)),
        fft_(trials.bins_at(level)),
        buffer_(trials.bins_at(level)) {}

  std::span<const double> of(const auto& amplitude_of) {
    for (Count k = 0; k < std::ssize(weights_); ++k)
      buffer_.spectrum()[k] = weights_[k] > 0 ? weights_[k] / 2 * amplitude_of(k) : 0;
    fft_.inverse(buffer_);
    return buffer_.values();
  }

 private:
  std::vector<double> weights_;
  TextbookFft fft_;
  TextbookFft::Buffer buffer_;
};

}  // namespace

Amplitudes amplitudes_of(const Series& prepared, const SpectrumShape& shape) {
  TextbookFft::Buffer buffer(shape.size);
  const double scale = std::sqrt(2 / static_cast<double>(shape.coadds * shape.factor));
  for (Count i = 0; i < shape.coadds * shape.factor; ++i)
    buffer.values()[(i / shape.factor - shape.middle()) & (shape.size - 1)] += scale * prepared[i];
  TextbookFft(shape.size).forward(buffer);
  return {buffer.spectrum().begin(), buffer.spectrum().begin() + shape.size / 2};
}

Periodogram screened(const Amplitudes& amplitudes, const FourierTrials& trials, int threads,
                     const std::function<void(Count)>& progress) {
  const std::vector<Count> first = first_trials(trials);
  std::vector<float> snrs(first.back());
  for (int level = 0; level < trials.levels(); ++level) {
    const Interval own = trials.trials_at(level);
    parallel_pieces(own.size(), kTrialsInPiece, threads, [&](Interval piece, int) {
      Profiler profiler(trials, level);
      for (Count i = piece.begin; i < piece.end; ++i) {
        const std::uint64_t position =
            trials.position(FourierTrials::step_of(level, own.begin + i));
        snrs[first[level] + i] = static_cast<float>(std::ranges::max(
            profiler.of([&](Count k) { return nearest(amplitudes, k * position); })));
      }
    });
    progress(own.size() * trials.bins_at(level));
  }
  return fourier_periodogram(trials, snrs);
}

std::vector<Nominee> nominees_in(const Periodogram& snrs, const FourierTrials& trials) {
  ScreenCells cells(trials);
  for (Count i = 0; i < std::ssize(snrs); ++i) {
    const auto level = static_cast<int>(i % trials.levels());
    if (snrs[i] >= kScreenShare * trials.snr_min)
      cells.enter(level, trials.trial_at(level, i / trials.levels()), snrs[i]);
  }
  return cells.nominees();
}

double snr_at(const Amplitudes& amplitudes, const FourierTrials& trials,
              const FourierPoint& point) {
  const auto bins = static_cast<double>(trials.lattice_bins());
  const std::uint64_t position = trials.position(point.step);
  double sum = 0;
  double squares = 0;
  for (Count k = polished_harmonics(trials, point.step, point.width); k > 0; --k) {
    const double gain = template_gain(static_cast<double>(point.width) / bins, k);
    const double angle = 2 * std::numbers::pi * static_cast<double>(k * point.centre) / bins;
    sum += (interpolated(amplitudes, k * position) * std::polar(gain, angle)).real();
    squares += gain * gain;
  }
  return squares > 0 ? sum / std::sqrt(squares) : 0;
}

Polished polish(const Amplitudes& amplitudes, const FourierTrials& trials, const Nominee& nominee) {
  const auto [level, trial] = nominee;
  const Count step =
      std::clamp(FourierTrials::step_of(level, trial), trials.steps().min, trials.steps().max);
  const Count harmonics = polished_harmonics(trials, step, kNarrowestWidth);
  Profiler profiler(trials, level);
  const std::span profile = profiler.of([&](Count k) {
    return k <= harmonics ? interpolated(amplitudes, k * trials.position(step)) : 0;
  });
  const Count best = std::ranges::max_element(profile) - profile.begin();

  Polished polished = climb(
      trials, {step, best * trials.lattice_bins() / std::ssize(profile), trials.widths[level]},
      [&](const Stencil& stencil) {
        StencilSnrs snrs{};
        for (std::size_t i = 0; i < snrs.size(); ++i)
          snrs[i] = snr_at(amplitudes, trials, stencil.at(i));
        return snrs;
      });
  for (Count bin = 0; bin < std::ssize(profile); ++bin) {
    if (bin != best) polished.margin = std::min(polished.margin, profile[best] - profile[bin]);
  }
  return polished;
}

}  // namespace pleat::reference
