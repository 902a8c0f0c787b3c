#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/numbers.hpp"
#include "model/motion.hpp"

namespace pleat::points {

/// From 0 to 1.
inline double phase_of(double turns) {
  const double part = turns - static_cast<double>(static_cast<Count>(turns));
  return part < 0 ? part + 1 : part;
}

constexpr Count kMostHarmonics = 16;
/// The share by which any source's turns may seem to differ, without its period being longer.
constexpr double kUnsteadiness = 0.04;

/// With smooth edges.
struct Pulse {
  double phase = 0;  // turns
  double width = 0;  // turns, between the middles of its edges
  double edge = 1;   // as a share of the width: 0 is a box, 1 nearly a Gaussian, and 2 has wings
};

/// A periodic signal: pulses, or harmonics, or both.
struct Template {
  double frequency = 0;  // Hz
  Motion motion;
  Count harmonics = 0;
  std::vector<Pulse> pulses;
  /// The first pulse comes again half a turn later, at a height of its own, as eclipses do.
  bool has_secondary = false;
  double shift = 0;  // turns, by which all of it is late

  // A fit sets these.
  std::vector<double>
      amplitudes;  // of the pulses, the secondary, and each harmonic's cosine and sine
  double gain = 0;
  double snr = 0;

  [[nodiscard]] Count terms() const {
    return std::ssize(pulses) + (has_secondary ? 1 : 0) + 2 * harmonics;
  }
  [[nodiscard]] Count parameters() const { return terms() + 2 * std::ssize(pulses) + 1; }
  /// Turns: of its narrowest pulse, or half its highest harmonic.
  [[nodiscard]] double width() const;
  /// Turns: its sharpest edge, or any that more harmonics could give it.
  [[nodiscard]] double detail() const;
  /// What it gains by chance at any one frequency, for the freedom that it has.
  [[nodiscard]] double cost() const;
  /// By which templates of one signal are ranked.
  [[nodiscard]] double net_gain() const { return gain - cost(); }

  /// Each term at all of the phases, one term after another.
  void terms_at(std::span<const double> phases, std::span<double> terms) const;
  [[nodiscard]] std::vector<double> values_at(std::span<const double> phases) const;
  /// At the middles of equal bins.
  [[nodiscard]] std::vector<double> profile(Count bins) const;
};

std::vector<double> bin_middles(Count bins);

}  // namespace pleat::points
