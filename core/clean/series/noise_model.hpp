#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "clean/series/conditioning_plan.hpp"
#include "model/condition.hpp"

namespace pleat {

/// The powers of the Fourier bins in one band.
struct BandPower {
  float level = 0;  // the mean of those that are not lines
  float mean = 0;
  float peak = 0;
};

/// The power of the noise at a frequency that the bands do not reach, or do not show truly.
struct SlowPower {
  double turns = 0;  // over the series
  double power = 0;
  double draws = 0;  // independent Fourier bins that it is worth
};

/// A bin of over this many times its band's level is a line.
constexpr float kLinePower = 6;

/// Values at Fourier bins that are evenly spaced in their logarithm, joined by power laws.
struct Curve {
  static constexpr Count kMostKnots = 64;
  static constexpr float kSpacing = 0.4F;  // of the natural logarithm
  static constexpr float kFirst = -0.5F;   // likewise

  std::vector<float> logs;

  template <typename Real>
  [[nodiscard]] Real at(Real bin) const {
    const auto [knot, beyond] = place_among(std::ssize(logs), bin);
    return std::exp(logs[knot] + beyond * (logs[knot + 1] - logs[knot]));
  }
  /// The knot before a bin, and how far on the bin is towards the next.
  template <typename Real>
  static std::pair<Count, Real> place_among(Count knots, Real bin) {
    const Real place = std::clamp<Real>((std::log(bin) - Real{kFirst}) / Real{kSpacing}, 0,
                                        static_cast<Real>(knots - 1));
    const Count knot = std::min(static_cast<Count>(place), knots - 2);
    return {knot, place - static_cast<Real>(knot)};
  }
};

/// The spectrum of a series' noise: white, unless the data show otherwise, and else a smooth curve
/// that passes under any lines.
class NoiseFit {
 public:
  /// `bands` are the plan's. `slow_powers` rise in frequency, and replace the bands among them.
  NoiseFit(const ConditioningPlan& plan, std::span<const BandPower> bands,
           std::span<const SlowPower> slow_powers);

  /// For when something else is known to have raised the curve.
  void make_white() { power_ = {}; }

  [[nodiscard]] bool is_white() const { return power_.logs.empty(); }
  /// At high frequencies.
  [[nodiscard]] double white_level() const { return white_level_; }
  [[nodiscard]] double at(double bin) const { return is_white() ? white_level_ : power_.at(bin); }
  /// What whitens the amplitudes. Not for white noise.
  [[nodiscard]] Curve gains() const;
  /// As in a Condition.
  [[nodiscard]] double knee() const;
  [[nodiscard]] std::vector<NoisePoint> points(std::span<const BandPower> bands) const;

 private:
  const ConditioningPlan* plan_;
  Curve power_;
  double white_level_ = 0;
};

}  // namespace pleat
