#pragma once

#include <complex>
#include <span>
#include <vector>

#include "base/scratch.hpp"
#include "plan/fourier/fourier_trials.hpp"

namespace pleat::cpu {

/// A spectrum as the screen reads it. In half precision a word holds the upper 16 bits of both
/// parts of an amplitude. In single, the imaginary parts follow all the real ones.
class ScreenedSpectrum {
 public:
  ScreenedSpectrum(Count reach, Precision precision);
  static Count bytes(Count reach, Precision precision);

  /// Those beyond `amplitudes` are 0.
  void fill(std::span<const std::complex<float>> amplitudes, int threads);
  [[nodiscard]] const std::int32_t* words() const { return words_.data(); }
  /// Words from a real part to its imaginary part.
  [[nodiscard]] Count apart() const { return precision_ == Precision::half ? 0 : size_; }

 private:
  Count size_;
  Precision precision_;
  Scratch<std::int32_t> words_;
};

/// What all the trials of one level have in common.
struct ScreenLevel {
  ScreenLevel(const FourierTrials& trials, int number);

  SpectrumRuler ruler;
  int level;
  Count points;                             // complex; each is two bins of the profile
  std::vector<float> weights;               // halved, by harmonic
  std::vector<std::complex<float>> roots;   // of unity, over half a turn, a bin apart
  std::vector<std::uint16_t> bit_reversed;  // by point
};

/// Floats, for each thread.
constexpr Count kScreenScratch = kFourierBins.max * kLine;

/// The greatest S/N in the profile of each trial. `snrs` has room for a multiple of kLine.
void screen_trials(const ScreenedSpectrum& spectrum, const ScreenLevel& level, Interval trials,
                   float* scratch, float* snrs);

}  // namespace pleat::cpu
