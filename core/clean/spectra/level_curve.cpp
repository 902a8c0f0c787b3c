#include "clean/spectra/level_curve.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/maths/linear_algebra.hpp"

namespace pleat {
namespace {

/// A swing of less than this, as a root mean square in units of a sample's noise, is left in the
/// data. Any slow pulsar that is hard to find is far below it.
constexpr double kLeastSwing = 0.1;
/// The curve is refined at least until no more than this share of the swing is left.
constexpr double kSwingLeft = 0.2;
/// Between the mean and the noise level. A swing that has less is not the gain's, and may be a
/// pulsar.
constexpr double kLeastCorrelation = 0.5;
constexpr double kShortestPiece = 2;  // blocks
/// Blocks that the curve goes on for beyond its points, to cover the cells beside a jump.
constexpr double kOverhang = 1.5;
/// The weight of a step between controls, beside that of an average point. It only bridges gaps.
constexpr double kStiffness = 1e-6;

struct SplineBasis {
  Count first;  // control
  std::array<double, 3> weights;
};

SplineBasis basis_at(double time, Bounds<double> span, Count pieces) {
  const double place =
      std::clamp((time - span.min) / (span.max - span.min), 0.0, 1.0) * static_cast<double>(pieces);
  const Count first = std::min(static_cast<Count>(place), pieces - 1);
  const double u = place - static_cast<double>(first);
  return {first, {(1 - u) * (1 - u) / 2, 0.5 + u * (1 - u), u * u / 2}};
}

bool moves_with_noise(std::span<const LevelPoint> points) {
  double usual_mean = 0;
  double usual_noise = 0;
  for (const LevelPoint& point : points) {
    usual_mean += point.mean / static_cast<double>(points.size());
    usual_noise += point.noise / static_cast<double>(points.size());
  }
  double products = 0;
  double of_means = 0;
  double of_noises = 0;
  for (const LevelPoint& point : points) {
    products += (point.mean - usual_mean) * (point.noise - usual_noise);
    of_means += std::pow(point.mean - usual_mean, 2);
    of_noises += std::pow(point.noise - usual_noise, 2);
  }
  return std::abs(products) > kLeastCorrelation * std::sqrt(of_means * of_noises);
}

}  // namespace

LevelCurve::LevelCurve(std::span<const LevelPoint> points)
    : span_{points.front().time - kOverhang, points.back().time + kOverhang} {
  double total = 0;
  for (const LevelPoint& point : points) {
    total += 1 / (point.error * point.error);
    centre_ += point.mean / (point.error * point.error);
  }
  centre_ /= total;
  const auto most = static_cast<Count>(static_cast<double>(points.size()) / kShortestPiece);
  const double whole_swing = swing(points);
  if (most < 2 || whole_swing < kLeastSwing || !moves_with_noise(points)) return;

  // The first doubling that gains no more than noise would is kept. What was too faint to see in
  // one channel adds up over the band, and each doubling cuts it eightfold.
  fit(points, 1);
  for (Count pieces = 1; pieces < most;) {
    const double before = misfit(points);
    const auto added = static_cast<double>(pieces);
    pieces = std::min(2 * pieces, most);
    fit(points, pieces);
    const double after = misfit(points);
    const double scatter = std::max(after / static_cast<double>(points.size()), 1.0);
    if (before - after < scatter * (added + 4 * std::sqrt(2 * added)) &&
        swing(points) < std::max(kLeastSwing, kSwingLeft * whole_swing))
      break;
  }
}

double LevelCurve::at(double time) const {
  if (controls_.empty()) return centre_;
  const SplineBasis basis = basis_at(time, span_, std::ssize(controls_) - 2);
  double level = centre_;
  for (Count k = 0; k < 3; ++k) level += basis.weights[k] * controls_[basis.first + k];
  return level;
}

void LevelCurve::fit(std::span<const LevelPoint> points, Count pieces) {
  BandedFit spline(pieces + 2);
  double tie = 0;
  for (const LevelPoint& point : points) {
    const double weight = 1 / (point.error * point.error);
    const SplineBasis basis = basis_at(point.time, span_, pieces);
    spline.add(basis.first, basis.weights, point.mean - centre_, weight);
    tie += kStiffness * weight / static_cast<double>(points.size());
  }
  for (Count i = 0; i <= pieces; ++i) spline.add(i, {1, -1, 0}, 0, tie);
  controls_ = spline.solve();
}

double LevelCurve::misfit(std::span<const LevelPoint> points) const {
  double sum = 0;
  for (const LevelPoint& point : points)
    sum += std::pow((point.mean - at(point.time)) / point.error, 2);
  return sum;
}

// Products of neighbours keep what is slow, and average out noise and faster pulsars.
double LevelCurve::swing(std::span<const LevelPoint> points) const {
  double sum = 0;
  double previous = 0;
  for (const LevelPoint& point : points) {
    const double residual = (point.mean - at(point.time)) / point.noise;
    sum += residual * previous;
    previous = residual;
  }
  return std::sqrt(std::max(sum, 0.0) / static_cast<double>(points.size()));
}

}  // namespace pleat
