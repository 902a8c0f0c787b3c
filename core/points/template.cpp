#include "points/template.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "base/maths/likelihood.hpp"
#include "base/wide_loops.hpp"

namespace pleat::points {
namespace {

constexpr double kFaintestSnr = 5;  // of any source that could be found

/// `phases` are from 0 to 1, as `middle` is.
PLEAT_WIDE_LOOPS void fill_pulse(const double* phases, Count count, double middle, double width,
                                 double steepness, double* values) {
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    const double apart = 0.5 - std::abs(std::abs(phases[i] - middle) - 0.5);
    const double rise = (width / 2 - apart) * steepness;
    const double x = 0.5 + (std::abs(rise + 0.5) - std::abs(rise - 0.5)) / 2;  // from 0 to 1
    values[i] = x * x * (3 - 2 * x);
  }
}

/// To 1e-11, by a series for an eighth of the angle. The library's would take most of a fit's time.
PLEAT_WIDE_LOOPS void fill_sinusoid(const double* phases, Count count, double late, double* cosines,
                                    double* sines) {
#pragma omp simd
  for (Count i = 0; i < count; ++i) {
    const double x = (phases[i] - late) * (std::numbers::pi / 4);
    const double q = x * x;
    double c = 1;
    double s = 1;
#pragma GCC unroll 6
    for (int n = 12; n > 0; n -= 2) {
      c = 1 - c * q * (1.0 / (n * (n - 1)));
      s = 1 - s * q * (1.0 / (n * (n + 1)));
    }
    s *= x;
#pragma GCC unroll 3
    for (int doubling = 0; doubling < 3; ++doubling) {
      const double sine = 2 * s * c;
      c = c * c - s * s;
      s = sine;
    }
    cosines[i] = c;
    sines[i] = s;
  }
}

/// From 0 to 1: how much the second half of a turn is like the first.
double likeness_of_halves(const Template& model) {
  const std::vector<double>& sizes = model.amplitudes;
  if (model.has_secondary) {
    const auto [less, more] =
        std::minmax({std::abs(sizes.front()), std::abs(sizes[model.pulses.size()])});
    const double filled = std::min(4 * model.pulses.front().width, 1.0);
    return std::pow(std::max(more > 0 ? less / more : 0, filled), 2);
  }
  std::array<double, 2> powers{};  // of the odd harmonics, and the even
  for (std::size_t i = 0; i < sizes.size() && model.pulses.empty(); ++i)
    powers[i / 2 % 2] += sizes[i] * sizes[i];
  return powers[1] > powers[0] ? 1 - powers[0] / powers[1] : 0;
}

}  // namespace

double Template::width() const {
  double finest = 0.5 / static_cast<double>(std::max<Count>(harmonics, 1));
  for (const Pulse& pulse : pulses) finest = std::min(finest, pulse.width);
  return finest;
}

double Template::detail() const {
  double finest = std::min(width(), 0.5 / kMostHarmonics);
  for (const Pulse& pulse : pulses) finest = std::min(finest, pulse.width * pulse.edge);
  return finest;
}

// A number that is measured to 1 part in the S/N could have had that many values. A narrow template
// also tells more frequencies apart, and a narrow pulse more phases.
double Template::cost() const {
  double cost = static_cast<double>(parameters() - 1) * std::log(std::max(snr, kFaintestSnr)) +
                std::log(0.5 / width());
  for (const Pulse& pulse : pulses) cost += std::log(0.5 / pulse.width) + kMargin / 2;  // its edge
  if (harmonics > 1) cost += kMargin / 2;
  // Or noise would now and then double the period of a smooth curve, or of a transit.
  return cost + likeness_of_halves(*this) * (2 * kMargin + gain_of(kUnsteadiness * snr));
}

void Template::terms_at(std::span<const double> phases, std::span<double> terms) const {
  const Count count = std::ssize(phases);
  double* term = terms.data();
  const auto add = [&](const Pulse& pulse, double later) {
    fill_pulse(phases.data(), count, phase_of(pulse.phase + shift + later), pulse.width,
               1 / (pulse.edge * pulse.width), term);
    term += count;
  };
  for (const Pulse& pulse : pulses) add(pulse, 0);
  if (has_secondary) add(pulses.front(), 0.5);
  if (harmonics == 0) return;
  const double* cosines = term;
  const double* sines = term + count;
  fill_sinusoid(phases.data(), count, phase_of(shift), term, term + count);
  for (Count harmonic = 1; harmonic < harmonics; ++harmonic, term += 2 * count) {
#pragma omp simd
    for (Count i = 0; i < count; ++i) {
      term[2 * count + i] = term[i] * cosines[i] - term[count + i] * sines[i];
      term[3 * count + i] = term[i] * sines[i] + term[count + i] * cosines[i];
    }
  }
}

std::vector<double> Template::values_at(std::span<const double> phases) const {
  constexpr std::size_t kAtOnce = 512;
  std::vector<double> values(phases.size());
  std::vector<double> all(std::min(kAtOnce, phases.size()) * amplitudes.size());
  for (std::size_t first = 0; first < phases.size(); first += kAtOnce) {
    const std::size_t count = std::min(kAtOnce, phases.size() - first);
    terms_at(phases.subspan(first, count), all);
    for (std::size_t term = 0; term < amplitudes.size(); ++term) {
#pragma omp simd
      for (std::size_t i = 0; i < count; ++i)
        values[first + i] += amplitudes[term] * all[term * count + i];
    }
  }
  return values;
}

std::vector<double> Template::profile(Count bins) const {
  return values_at(bin_middles(bins));
}

std::vector<double> bin_middles(Count bins) {
  std::vector<double> phases(bins);
  for (Count bin = 0; bin < bins; ++bin)
    phases[bin] = (static_cast<double>(bin) + 0.5) / static_cast<double>(bins);
  return phases;
}

}  // namespace pleat::points
