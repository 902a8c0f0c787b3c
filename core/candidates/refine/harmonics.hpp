#pragma once

#include <complex>
#include <vector>

#include "base/maths/fft.hpp"

namespace pleat::refine {

/// A profile's Fourier coefficients. Entry i is harmonic i + 1, and phase 0 is the centre of bin 0.
using Harmonics = std::vector<std::complex<double>>;

/// Quicker than operator*, which looks for infinities.
inline std::complex<double> product(std::complex<double> a, std::complex<double> b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The factors that move a profile earlier by `turns`.
Harmonics advance(double turns, Count harmonics);

/// Of a wrapped Gaussian with this full width at half maximum, while they matter, up to `most`.
std::vector<double> gaussian_harmonics(double ducy, Count most);

/// Adds values[i] * factors[i] to each sum[i].
void add_products(const std::complex<float>* values, const Harmonics& factors, Harmonics& sum);
void add_products(const Harmonics& values, const Harmonics& factors, Harmonics& sum);

void move_earlier(Harmonics& profile, double turns);

/// The sum of the rows, each moved earlier by its shift, up to a number of harmonics.
Harmonics shifted_sum(std::span<const Harmonics> rows, std::span<const double> shifts,
                      Count harmonics);

/// How well a template matches a profile.
struct Match {
  double snr = 0;
  double phase = 0;      // turns
  double amplitude = 0;  // the template's factor
};

/// The best linear filter for a symmetric template in noise of a known spectrum.
struct Filter {
  /// `weights` are the inverse of each harmonic's noise power. The template may have fewer entries.
  Filter(std::vector<double> shape_harmonics, std::span<const double> weights);

  /// The mean of value(harmonic), weighted by the harmonics' shares of S/N squared.
  template <typename Value>
  [[nodiscard]] double mean_of(const Value& value) const {
    double sum = 0;
    for (Count i = 0; i < std::ssize(taps); ++i) {
      sum += taps[i] * shape[i] * value(static_cast<double>(i + 1));
    }
    return sum / response;
  }

  std::vector<double> shape;
  std::vector<double> taps;  // their output is S/N
  double response = 0;       // the S/N of the template itself
};

/// Goes between bins and harmonics.
class Transformer {
 public:
  explicit Transformer(Count bins) : fft_(bins) {}

  [[nodiscard]] Count bins() const { return fft_.size(); }
  [[nodiscard]] Harmonics to_harmonics(std::span<const double> profile, Count harmonics) const;
  /// The profile has a mean of 0.
  [[nodiscard]] std::vector<double> to_bins(const Harmonics& harmonics) const;
  /// At the best of all phases.
  [[nodiscard]] Match match(const Harmonics& profile, const Filter& filter) const;

 private:
  /// The calling thread's own.
  [[nodiscard]] FftBuffer& buffer() const;

  RealFft fft_;
};

}  // namespace pleat::refine
