#include "backend/cpu/fourier/polisher.hpp"

#include <algorithm>
#include <numbers>

namespace pleat::cpu {
namespace {

/// By Lagrange's polynomial through kTaps amplitudes.
std::complex<float> amplitude_at(Polisher::Amplitudes amplitudes, std::uint64_t position) {
  const std::complex<float>* taps = &amplitudes[position >> 32];
  const float x = static_cast<float>(static_cast<std::uint32_t>(position)) * 0x1p-32F;
  const float outer = (x + 2) * (x - 3);
  const float middle = (x + 1) * (x - 2);
  const float inner = x * (x - 1);
  return middle * inner * (1.0F / 120) * ((x + 2) * taps[3] - (x - 3) * taps[-2]) +
         outer * inner * (1.0F / 24) * ((x - 2) * taps[-1] - (x + 1) * taps[2]) +
         outer * middle * (1.0F / 12) * (x * taps[1] - (x - 1) * taps[0]);
}

}  // namespace

Polisher::Polisher(const FourierTrials& trials) : trials_(&trials) {
  const auto bins = static_cast<double>(trials.lattice_bins());
  for (Count i = 0; i <= trials.lattice_bins(); ++i) {
    roots_.emplace_back(std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(i) / bins));
    gains_.push_back(static_cast<float>(template_gain(1 / bins, i)));
  }
  for (int level = 0; level < trials.levels(); ++level) {
    weights_.push_back(trials.weights_at(level));
    transforms_.emplace_back(trials.bins_at(level));
  }
}

Polished Polisher::polish(Amplitudes amplitudes, const Nominee& nominee) const {
  const Bounds<Count> steps = trials_->steps();
  const Count step =
      std::clamp(FourierTrials::step_of(nominee.level, nominee.trial), steps.min, steps.max);
  return climb(*trials_,
               {step, best_centre(amplitudes, nominee.level, step), trials_->widths[nominee.level]},
               [&](const Stencil& stencil) { return score(amplitudes, stencil); });
}

Count Polisher::best_centre(Amplitudes amplitudes, int level, Count step) const {
  const Count bins = trials_->bins_at(level);
  const Count harmonics =
      std::min(trials_->harmonics_at(level), polished_harmonics(*trials_, step, kNarrowestWidth));
  const std::uint64_t position = trials_->position(step);
  FftBuffer buffer(bins);
  std::ranges::fill(buffer.spectrum(), 0);
  for (Count k = 1; k <= harmonics; ++k) {
    buffer.spectrum()[k] =
        static_cast<float>(weights_[level][k]) * amplitude_at(amplitudes, k * position);
  }
  transforms_[level].inverse(buffer);
  const std::span profile = buffer.values();
  return (std::ranges::max_element(profile) - profile.begin()) * trials_->lattice_bins() / bins;
}

StencilSnrs Polisher::score(Amplitudes amplitudes, const Stencil& stencil) const {
  const Count last_bin = trials_->lattice_bins() - 1;
  StencilSnrs snrs{};
  for (std::size_t s = 0; s < 3; ++s) {
    const std::uint64_t position = trials_->position(stencil.steps[s]);
    std::array<Count, 3> harmonics{};
    for (std::size_t w = 0; w < 3; ++w)
      harmonics[w] = polished_harmonics(*trials_, stencil.steps[s], stencil.widths[w]);
    std::array<float, 9> sums{};
    std::array<float, 3> squares{};
    for (Count k = std::ranges::max(harmonics); k > 0; --k) {
      const std::complex<float> amplitude = amplitude_at(amplitudes, k * position);
      std::array<float, 3> gains{};
      for (std::size_t w = 0; w < 3; ++w) {
        gains[w] = k <= harmonics[w] ? gains_[k * stencil.widths[w]] : 0;
        squares[w] += gains[w] * gains[w];
      }
      for (std::size_t c = 0; c < 3; ++c) {
        const std::complex<float> root = roots_[k * stencil.centres[c] & last_bin];
        const float turned = amplitude.real() * root.real() - amplitude.imag() * root.imag();
        for (std::size_t w = 0; w < 3; ++w) sums[3 * c + w] += gains[w] * turned;
      }
    }
    for (std::size_t i = 0; i < sums.size(); ++i)
      snrs[9 * s + i] = squares[i % 3] > 0 ? sums[i] / std::sqrt(squares[i % 3]) : 0;
  }
  return snrs;
}

}  // namespace pleat::cpu
