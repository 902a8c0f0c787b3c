#pragma once

#include <complex>
#include <memory>
#include <span>

#include "base/numbers.hpp"

struct fftwf_plan_s;

namespace pleat {

/// The least even size from `least` up that has no prime factor above 5.
Count fast_fft_size(Count least);

/// Room for `size` real values or, in the same place, their size / 2 + 1 Fourier coefficients.
/// It starts uninitialised.
class FftBuffer {
 public:
  explicit FftBuffer(Count size);

  [[nodiscard]] std::span<float> values();
  [[nodiscard]] std::span<std::complex<float>> spectrum();

 private:
  Count size_;
  std::unique_ptr<float, void (*)(void*)> data_;
};

/// Transforms buffers of one size in place. Any number of threads may make and use these at once.
class RealFft {
 public:
  explicit RealFft(Count size);

  [[nodiscard]] Count size() const { return size_; }
  /// spectrum[k] is the sum of values[j] exp(-2 pi i j k / size).
  void forward(FftBuffer& buffer) const;
  /// Undoes forward(), but for a factor of size().
  void inverse(FftBuffer& buffer) const;

 private:
  Count size_;
  std::shared_ptr<fftwf_plan_s> forward_;
  std::shared_ptr<fftwf_plan_s> inverse_;
};

}  // namespace pleat
