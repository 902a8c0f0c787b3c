#pragma once

#include <array>
#include <span>

#include "model/points.hpp"

namespace pleat::points {

/// A light curve's noise, but for its scale, which every fit measures afresh.
struct Noise {
  double jitter = 0;  // a variance that is added to the stated ones, over their median
  /// A smooth wander, as a Matérn process of order 3/2.
  double red = 0;       // its standard deviation, over that of the usual point
  double time = 0;      // seconds, in which it changes
  double outliers = 0;  // their share of the points
  /// How far each point is believed, from 0 to 1, as an outlier must not be taken to show the
  /// wander. Empty for 1.
  std::vector<double> trust;
};

/// Turns values that have such noise into independent ones, of equal variance. That is Kalman's
/// filter, so it takes a time in proportion to the points.
class Whitener {
 public:
  Whitener(const Points& points, const Noise& noise);

  [[nodiscard]] const Noise& noise() const { return noise_; }
  /// 1 over the variance of each point's white noise.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  /// In place, for any number of columns that follow each other.
  void apply(std::span<double> columns) const;
  /// Its transpose. After apply(), that weighs each point against its neighbours.
  void apply_transposed(std::span<double> column) const;
  /// What it adds to the logarithm of a likelihood, less what its freedom gains by chance.
  [[nodiscard]] double log_scale() const { return log_scale_; }

 private:
  /// The state is the wander and its slope, as they are known after a point.
  struct Step {
    std::array<double, 2> expected;  // the next value, from the state
    std::array<double, 3> level;     // the next state, from the state and that value
    std::array<double, 3> slope;
  };

  Noise noise_;
  std::vector<double> weights_;
  std::vector<double> scales_;  // 1 over the standard deviation of each surprise
  std::vector<Step> steps_;     // empty without red noise
  double log_scale_ = 0;
};

/// The noise that best explains these values of the points. It has only the parts that are shown.
Noise fit_noise(const Points& points, std::span<const double> values);

}  // namespace pleat::points
