#include "candidates/refine/harmonics.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include "base/wide_loops.hpp"

namespace pleat::refine {
namespace {

// These loops take the parts of a number one by one, which lets them be vectorised.

template <typename Part>
void accumulate_products(const std::complex<Part>* values, const Harmonics& factors,
                         Harmonics& sum) {
  const auto* a = reinterpret_cast<const Part*>(values);
  const auto* b = reinterpret_cast<const double*>(factors.data());
  auto* total = reinterpret_cast<double*>(sum.data());
  const Count size = std::ssize(sum);
#pragma omp simd
  for (Count i = 0; i < size; ++i) {
    const double real = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    const double imaginary = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    total[2 * i] += real;
    total[2 * i + 1] += imaginary;
  }
}

// By doubling, so that the products do not wait for each other.
PLEAT_WIDE_LOOPS void fill_advance(double turns, Harmonics& factors) {
  if (factors.empty()) return;
  factors[0] = std::polar(1.0, 2 * std::numbers::pi * turns);
  auto* parts = reinterpret_cast<double*>(factors.data());
  for (Count known = 1; known < std::ssize(factors); known *= 2) {
    const double x = factors[known - 1].real();
    const double y = factors[known - 1].imag();
    const Count size = std::min(known, std::ssize(factors) - known);
#pragma omp simd
    for (Count i = 0; i < size; ++i) {
      const double real = parts[2 * i] * x - parts[2 * i + 1] * y;
      const double imaginary = parts[2 * i] * y + parts[2 * i + 1] * x;
      parts[2 * (known + i)] = real;
      parts[2 * (known + i) + 1] = imaginary;
    }
  }
}

}  // namespace

Harmonics advance(double turns, Count harmonics) {
  Harmonics factors(harmonics);
  fill_advance(turns, factors);
  return factors;
}

std::vector<double> gaussian_harmonics(double ducy, Count most) {
  constexpr double kNegligible = 1e-5;
  const double decay = std::pow(std::numbers::pi * ducy, 2) / (4 * std::numbers::ln2);
  std::vector<double> shape;
  for (Count k = 1; k <= most; ++k) {
    const double height = std::exp(-decay * static_cast<double>(k * k));
    if (height < kNegligible) break;
    shape.push_back(height);
  }
  return shape;
}

PLEAT_WIDE_LOOPS void add_products(const std::complex<float>* values, const Harmonics& factors,
                                   Harmonics& sum) {
  accumulate_products(values, factors, sum);
}

PLEAT_WIDE_LOOPS void add_products(const Harmonics& values, const Harmonics& factors,
                                   Harmonics& sum) {
  accumulate_products(values.data(), factors, sum);
}

void move_earlier(Harmonics& profile, double turns) {
  std::ranges::transform(profile, advance(turns, std::ssize(profile)), profile.begin(), product);
}

Harmonics shifted_sum(std::span<const Harmonics> rows, std::span<const double> shifts,
                      Count harmonics) {
  Harmonics sum(harmonics);
  Harmonics factors(harmonics);
  for (Count r = 0; r < std::ssize(rows); ++r) {
    fill_advance(shifts[r], factors);
    add_products(rows[r], factors, sum);
  }
  return sum;
}

Filter::Filter(std::vector<double> shape_harmonics, std::span<const double> weights)
    : shape(std::move(shape_harmonics)), taps(shape.size()) {
  double power = 0;
  for (Count i = 0; i < std::ssize(shape); ++i) power += weights[i] * shape[i] * shape[i];
  if (!(power > 0)) return;
  // Half of a harmonic's noise power lies along the template.
  response = std::sqrt(2 * power);
  for (Count i = 0; i < std::ssize(shape); ++i) taps[i] = 2 * weights[i] * shape[i] / response;
}

FftBuffer& Transformer::buffer() const {
  thread_local std::map<Count, FftBuffer> by_size;  // small, and nearly all powers of two
  return by_size.try_emplace(fft_.size(), fft_.size()).first->second;
}

Harmonics Transformer::to_harmonics(std::span<const double> profile, Count harmonics) const {
  FftBuffer& room = buffer();
  std::ranges::copy(profile, room.values().begin());
  fft_.forward(room);
  const auto kept = room.spectrum().subspan(1, harmonics);
  return {kept.begin(), kept.end()};
}

std::vector<double> Transformer::to_bins(const Harmonics& harmonics) const {
  FftBuffer& room = buffer();
  const auto spectrum = room.spectrum();
  std::ranges::fill(spectrum, 0);
  const double scale = 1 / static_cast<double>(fft_.size());
  for (Count i = 0; i < std::ssize(harmonics); ++i) spectrum[i + 1] = harmonics[i] * scale;
  fft_.inverse(room);
  const auto values = room.values();
  return {values.begin(), values.end()};
}

Match Transformer::match(const Harmonics& profile, const Filter& filter) const {
  if (filter.response == 0) return {};
  Harmonics filtered(filter.taps.size());
  for (Count i = 0; i < std::ssize(filtered); ++i) filtered[i] = profile[i] * filter.taps[i];
  const std::vector<double> scores = to_bins(filtered);
  const double bin = 1 / static_cast<double>(fft_.size());
  Match best{.phase = static_cast<double>(std::ranges::max_element(scores) - scores.begin()) * bin};

  constexpr int kNewtonSteps = 3;
  for (int step = 0; step <= kNewtonSteps; ++step) {
    const Harmonics factors = advance(best.phase, std::ssize(filtered));
    double slope = 0;
    double bend = 0;
    best.snr = 0;
    for (Count i = 0; i < std::ssize(filtered); ++i) {
      const std::complex<double> term = product(filtered[i], factors[i]);
      const double rate = 2 * std::numbers::pi * static_cast<double>(i + 1);
      best.snr += term.real();
      slope -= rate * term.imag();
      bend += rate * rate * term.real();
    }
    if (step == kNewtonSteps || !(bend > 0)) break;
    const double change = std::clamp(slope / bend, -bin / 2, bin / 2);
    best.phase += change;
    // With so little gain left, the parabola gives the top.
    if (slope * change * best.snr < 0.01 && std::abs(change) < bin / 2) {
      best.snr += slope * change / 2;
      break;
    }
  }
  best.amplitude = best.snr / filter.response;
  return best;
}

}  // namespace pleat::refine
