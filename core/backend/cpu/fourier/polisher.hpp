#pragma once

#include <complex>

#include "backend/fourier_peaks.hpp"
#include "base/maths/fft.hpp"

namespace pleat::cpu {

/// Polishes the nominees of one range. Any number of threads may use it at once.
class Polisher {
 public:
  using Amplitudes = std::span<const std::complex<float>>;

  /// Keeps a reference.
  explicit Polisher(const FourierTrials& trials);

  [[nodiscard]] Polished polish(Amplitudes amplitudes, const Nominee& nominee) const;
  [[nodiscard]] StencilSnrs score(Amplitudes amplitudes, const Stencil& stencil) const;

 private:
  [[nodiscard]] Count best_centre(Amplitudes amplitudes, int level, Count step) const;

  const FourierTrials* trials_;
  std::vector<std::complex<float>> roots_;    // of unity, by bin of the lattice
  std::vector<float> gains_;                  // by harmonic times width
  std::vector<std::vector<double>> weights_;  // by level
  std::vector<RealFft> transforms_;           // likewise
};

}  // namespace pleat::cpu
