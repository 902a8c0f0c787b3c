#pragma once

#include <algorithm>
#include <complex>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// As RealFft and FftBuffer, for sizes that are powers of two. It is slow, but in double precision.
class TextbookFft {
 public:
  class Buffer {
   public:
    explicit Buffer(Count size) : values_(size), spectrum_(size) {}
    std::span<double> values() { return values_; }
    std::span<std::complex<double>> spectrum() { return spectrum_; }

   private:
    std::vector<double> values_;
    std::vector<std::complex<double>> spectrum_;
  };

  explicit TextbookFft(Count size) : size_(size), factors_(size / 2) {
    for (Count k = 0; k < size / 2; ++k)
      factors_[k] = std::polar(
          1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size));
  }

  void forward(Buffer& buffer) const {
    std::ranges::copy(buffer.values(), buffer.spectrum().begin());
    transform(buffer.spectrum());
  }
  void inverse(Buffer& buffer) const {
    const auto spectrum = buffer.spectrum();
    for (Count k = 1; k < size_ / 2; ++k)
      spectrum[size_ - k] = std::exchange(spectrum[k], std::conj(spectrum[k]));
    transform(spectrum);
    std::ranges::transform(spectrum, buffer.values().begin(),
                           [](auto value) { return value.real(); });
  }

 private:
  void transform(std::span<std::complex<double>> values) const {
    for (Count i = 1, reversed = 0; i < size_; ++i) {
      for (Count bit = size_ / 2; ((reversed ^= bit) & bit) == 0;) bit /= 2;
      if (i < reversed) std::swap(values[i], values[reversed]);
    }
    for (Count half = 1; half < size_; half *= 2) {
      const Count stride = size_ / 2 / half;
      for (Count first = 0; first < size_; first += 2 * half) {
        for (Count k = 0; k < half; ++k) {
          const std::complex<double> turned = factors_[k * stride] * values[first + half + k];
          values[first + half + k] = values[first + k] - turned;
          values[first + k] += turned;
        }
      }
    }
  }

  Count size_;
  std::vector<std::complex<double>> factors_;
};

}  // namespace pleat
