#include "timing/orbit_shapes.hpp"

#include <cmath>

namespace pleat {
namespace {

/// Under this w the closed forms lose their digits, and two terms of a series are enough.
constexpr double kShortSweep = 0.1;

}  // namespace

OrbitShapes::OrbitShapes(double w) : w_(w), mean_(std::sin(w) / w) {
  const double square = w * w;
  if (w < kShortSweep) {
    slope_ = w * (1 - square / 10 + square * square / 280);
    odd_size_ = std::sqrt(7.0) * w * square / 105 * (1 - square / 18);
    even_size_ = std::sqrt(5.0) * square / 15 * (1 - square / 14);
    return;
  }
  slope_ = 3 * (mean_ - std::cos(w)) / w;
  odd_size_ = std::sqrt((1 - mean_ * std::cos(w)) / 2 - slope_ * slope_ / 3);
  even_size_ = std::sqrt((1 + mean_ * std::cos(w)) / 2 - mean_ * mean_);
}

double OrbitShapes::odd(double v) const {
  return (std::sin(w_ * v) - slope_ * v) / odd_size_;
}

double OrbitShapes::even(double v) const {
  return (std::cos(w_ * v) - mean_) / even_size_;
}

double OrbitPlace::delay(double v) const {
  const OrbitShapes shapes(w);
  return odd * shapes.odd(v) + even * shapes.even(v);
}

OrbitPlace place_of(const Orbit& orbit, double duration) {
  const double w = half_sweep(orbit.period, duration);
  const OrbitShapes shapes(w);
  const double angle = 2 * std::numbers::pi * orbit.phase;
  return {orbit.size * std::cos(angle) * shapes.odd_size(),
          orbit.size * std::sin(angle) * shapes.even_size(), w};
}

Orbit orbit_at(const OrbitPlace& place, double duration) {
  const OrbitShapes shapes(place.w);
  const double of_sine = place.odd / shapes.odd_size();
  const double of_cosine = place.even / shapes.even_size();
  const double phase = std::atan2(of_cosine, of_sine) / (2 * std::numbers::pi);
  return {half_sweep(place.w, duration), std::hypot(of_sine, of_cosine), phase - std::floor(phase)};
}

}  // namespace pleat
