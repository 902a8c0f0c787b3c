#include "candidates/refine/fold_toas.hpp"

#include <numbers>

#include "base/maths/likelihood.hpp"
#include "candidates/refine/standard.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

/// How a profile's match changes with phase, in S/N for each radian and each radian squared.
struct Curve {
  double slope = 0;
  double bend = 0;
};

Curve curve_of(const Harmonics& profile, const Filter& filter, double phase) {
  const Harmonics factors = advance(phase, std::ssize(filter.taps));
  Curve curve;
  for (Count i = 0; i < std::ssize(factors); ++i) {
    const auto harmonic = static_cast<double>(i + 1);
    const std::complex<double> term = filter.taps[i] * product(profile[i], factors[i]);
    curve.slope -= harmonic * term.imag();
    curve.bend += harmonic * harmonic * term.real();
  }
  return curve;
}

/// Of the rows' phases, over what noise gives. Only neighbours are compared, so that a period or
/// an orbit that is wrong shows in the times and not in their errors.
double jitter_of(const Plane& plane, const Filter& filter, double phase, double slope_variance) {
  std::vector<double> slopes;
  slopes.reserve(plane.rows.size());
  for (const Harmonics& row : plane.rows) slopes.push_back(curve_of(row, filter, phase).slope);
  WeightedMean squares;
  for (std::size_t r = 1; r < slopes.size(); ++r) {
    squares.add(std::pow(slopes[r] - slopes[r - 1], 2) /
                (slope_variance * (plane.shares[r] + plane.shares[r - 1])));
  }
  const double draws = 2 * squares.count / 3;  // as each row is in two differences
  return shown_variance(squares.mean() * draws, draws);
}

/// `near` is a share of the way through the data.
Toa toa_of(double phase, double near, double lag, const AlignedFold& fold,
           const PulseModel& model) {
  const Cube& cube = fold.cube();
  const double at_top = fold.time_of(model, phase, near * cube.plan.shape.duration());
  return {at_top + (cube.plan.guess.dm + model.dm) * lag, frequency_of_delay(cube.top_lag + lag)};
}

}  // namespace

Toa reference_of(double phase, double lag, const AlignedFold& fold, const PulseModel& model) {
  return toa_of(phase, 0.5, lag, fold, model);
}

std::vector<Toa> time_parts(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                            std::span<const double> weights, double lag,
                            const ToaRequest& request) {
  const FoldPlan& plan = fold.cube().plan;
  // With the standard's phases taken off each harmonic, any shape is matched as a symmetric one.
  Harmonics turned = harmonics_of(request.standard, plan.harmonics);
  std::vector<double> shape(plan.harmonics);
  for (Count i = 0; i < plan.harmonics; ++i) {
    shape[i] = std::abs(turned[i]) * fold.blur()[i];
    turned[i] = std::polar(1.0, -std::arg(turned[i]));
  }
  const Filter filter(std::move(shape), weights);
  Plane live;
  for (std::size_t r = 0; r < plane.rows.size(); ++r) {
    if (!(plane.shares[r] > 0)) continue;
    Harmonics& row = live.rows.emplace_back(turned.size());
    add_products(plane.rows[r], turned, row);
    live.shares.push_back(plane.shares[r]);
    live.places.push_back(plane.places[r]);
  }

  // The whole fold says how sharp the match is, which a standard that fits badly would overstate.
  const Harmonics total = live.total();
  const Match whole = fold.transformer().match(total, filter);
  const double slope_variance = filter.mean_of([](double k) { return k * k; });
  const double sharpness = std::min(
      slope_variance, std::max(curve_of(total, filter, whole.phase).bend / whole.snr, 1.0));
  const double error =
      std::sqrt(slope_variance * jitter_of(live, filter, whole.phase, slope_variance)) /
      (2 * std::numbers::pi * sharpness) * plan.guess.period;

  const Count rows = std::ssize(live.rows);
  const Count count = std::min(request.count, rows);
  std::vector<Toa> toas;
  for (Count part = 0; part < count; ++part) {
    Plane joined;
    WeightedMean place;
    for (Count r = part * rows / count; r < (part + 1) * rows / count; ++r) {
      joined.rows.push_back(live.rows[r]);
      place.add(live.places[r], live.shares[r]);
    }
    Harmonics profile = joined.total();
    for (auto& harmonic : profile) harmonic /= std::sqrt(place.count);
    const Match match = fold.transformer().match(profile, filter);
    Toa& toa = toas.emplace_back(toa_of(match.phase, place.mean(), lag, fold, model));
    toa.snr = match.snr;
    // Choosing the phase and the height adds 2 to the square of the S/N.
    toa.error = error / std::sqrt(std::max(match.snr * match.snr - 2, 1.0));
    toa.is_shown = is_shown(gain_of(match.snr), 2 * std::numbers::pi * std::sqrt(slope_variance));
  }
  return toas;
}

}  // namespace pleat::refine
