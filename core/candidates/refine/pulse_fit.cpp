#include "candidates/refine/pulse_fit.hpp"

#include <boost/math/tools/minima.hpp>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"
#include "candidates/refine/aligned_fold.hpp"
#include "candidates/refine/portraits.hpp"
#include "candidates/refine/scrutiny.hpp"
#include "candidates/refine/snr_grid.hpp"
#include "timing/source_clock.hpp"

namespace pleat::refine {
namespace {

constexpr int kFitRounds = 3;
constexpr double kWidestDucy = 0.5;
constexpr Count kDmCurvePoints = 81;
constexpr double kDmCurveWidths = 10;  // of sweep across the band, each way
constexpr double kFixed = std::numeric_limits<double>::quiet_NaN();

/// Where `score` is greatest: the best point of a grid, then the summit beside it.
double maximise(const std::function<double(double)>& score, Bounds<double> span, double step) {
  const Count steps = std::max<Count>(1, std::llround((span.max - span.min) / step));
  step = (span.max - span.min) / static_cast<double>(steps);
  double best = 0;
  double best_score = -std::numeric_limits<double>::infinity();
  for (Count i = 0; i <= steps; ++i) {
    const double place = span.min + static_cast<double>(i) * step;
    if (const double value = score(place); value > best_score) {
      best = place;
      best_score = value;
    }
  }
  // In steps from the best point, as the search's tolerance is partly absolute.
  constexpr int kBits = 12;
  const auto [offset, loss] = boost::math::tools::brent_find_minima(
      [&](double x) { return -score(best + x * step); }, std::max(-1.0, (span.min - best) / step),
      std::min(1.0, (span.max - best) / step), kBits);
  return -loss > best_score ? best + offset * step : best;
}

double weighted_mean(std::span<const double> values, std::span<const double> shares) {
  return std::inner_product(values.begin(), values.end(), shares.begin(), 0.0);
}

double covariance(std::span<const double> a, std::span<const double> b,
                  std::span<const double> shares) {
  const double mean_a = weighted_mean(a, shares);
  const double mean_b = weighted_mean(b, shares);
  double sum = 0;
  for (Count i = 0; i < std::ssize(a); ++i) sum += shares[i] * (a[i] - mean_a) * (b[i] - mean_b);
  return sum;
}

/// The turns that each row moves for one unit of a parameter.
using PhaseDerivatives = std::vector<double>;

/// The curve's derivatives, with as much drift as makes the two independent.
struct CurvatureDerivatives {
  explicit CurvatureDerivatives(const Plane& plane) {
    for (const double u : plane.places) derivatives.push_back(u * (u - 1));
    drift = -covariance(derivatives, plane.places, plane.shares) /
            covariance(plane.places, plane.places, plane.shares);
    for (Count s = 0; s < std::ssize(derivatives); ++s) derivatives[s] += drift * plane.places[s];
  }

  PhaseDerivatives derivatives;
  double drift = 0;
};

/// Maximises S/N over one parameter at a time. Their derivatives are independent, so few rounds do.
class PulseFitter {
 public:
  PulseFitter(Cube& cube, const FitOptions& options)
      : fold_(cube),
        plan_(&cube.plan),
        options_(&options),
        free_dm_(cube.subbands.front().delay_per_dm > cube.subbands.back().delay_per_dm),
        free_accel_(options.free_accel && cube.plan.subints() > 2),
        model_{.ducy = std::clamp(cube.plan.guess.ducy, narrowest(), kWidestDucy),
               .match = {.phase = cube.plan.guess.phase}} {}

  std::optional<PulseFit> fit() {
    // A template far from the pulse's width would lose a faint pulse among the scans' noise.
    const PulseModel start = model_;
    PulseModel best = start;
    const double widest = options_->width_unknown ? kWidestDucy : start.ducy;
    for (int i = 0; std::ldexp(start.ducy, 2 * i) <= widest; ++i) {
      model_ = start;
      model_.ducy = std::ldexp(start.ducy, 2 * i);
      improve(options_->reach);
      if (model_.match.snr > best.match.snr) best = model_;
    }
    model_ = best;
    for (int round = 1; round < kFitRounds; ++round)
      improve(std::min(options_->reach, seen_width()));

    if (!align()) return std::nullopt;
    model_.match = fold_.transformer().match(by_time_.total(), filter());
    if (!(model_.match.snr > 0)) return std::nullopt;
    return PulseFit{describe(), gaussian_deviate(model_.match.snr, filter(), noise_),
                    best_boxcar(fold_, fold_.by_time({.ducy = model_.ducy}), noise_.weights)};
  }

 private:
  [[nodiscard]] double narrowest() const {
    return std::max(1 / static_cast<double>(plan_->bins),
                    plan_->shape.tsamp / plan_->guess.period / 4);
  }
  /// Turns. A narrower pulse looks this wide.
  [[nodiscard]] double seen_width() const {
    return std::max(model_.ducy, 0.5 / static_cast<double>(plan_->harmonics));
  }
  [[nodiscard]] Filter filter() const { return {fold_.pulse_shape(model_.ducy), noise_.weights}; }

  /// False if there is no noise to be measured.
  bool align() {
    by_time_ = fold_.by_time(model_);
    noise_ = fold_.measure_noise(by_time_, model_, options_->lines);
    return std::ranges::max(noise_.weights) > 0;
  }

  void improve(double reach) {
    if (!align()) return;
    model_.drift += shift(by_time_, by_time_.places, reach);
    if (free_accel_) {
      const CurvatureDerivatives curve(by_time_);
      const double change = shift(by_time_, curve.derivatives, reach);
      model_.curve += change;
      model_.drift += change * curve.drift;
    }
    if (free_dm_) {
      by_time_ = fold_.by_time(model_);
      Plane plane = fold_.by_frequency(model_);
      model_.dm += shift(plane, plane.places, reach, -plan_->guess.dm - model_.dm);
      by_time_ = fold_.by_time(model_);
    }
    fit_template(by_time_.total());
  }

  void fit_template(const Harmonics& profile) {
    const auto score = [&](double log_ducy) {
      model_.ducy = std::exp(log_ducy);
      model_.match = fold_.transformer().match(profile, filter());
      return model_.match.snr;
    };
    score(maximise(score, {std::log(narrowest()), std::log(kWidestDucy)}, 0.5));
  }

  double snr_after(const Plane& plane, PhaseDerivatives derivatives, double change,
                   const Filter& matched) {
    for (double& derivative : derivatives) derivative *= change;
    const Harmonics profile = shifted_sum(plane.rows, derivatives, std::ssize(matched.taps));
    return fold_.transformer().match(profile, matched).snr;
  }

  /// Finds the best change of a parameter, of at least `least`, and moves the rows by it.
  double shift(Plane& plane, const PhaseDerivatives& derivatives, double reach,
               double least = -std::numeric_limits<double>::infinity()) {
    const auto [low, high] = std::ranges::minmax(derivatives);
    const double spread = high - low;
    // Nothing can be told if all the data are in one row.
    if (!(covariance(derivatives, derivatives, plane.shares) > 1e-6 * spread * spread)) return 0;
    const Filter matched = filter();
    const double change =
        maximise([&](double x) { return snr_after(plane, derivatives, x, matched); },
                 {std::clamp(least, -reach / spread, 0.0), reach / spread}, seen_width() / spread);
    for (Count r = 0; r < std::ssize(derivatives); ++r)
      move_earlier(plane.rows[r], change * derivatives[r]);
    return change;
  }

  [[nodiscard]] std::vector<Part> parts_of(const Plane& plane) const {
    const Filter matched = filter();
    const Harmonics factors = advance(model_.match.phase, std::ssize(matched.taps));
    std::vector<Part> parts(plane.rows.size());
    for (std::size_t r = 0; r < parts.size(); ++r) {
      parts[r].share = plane.shares[r];
      for (Count i = 0; i < std::ssize(factors); ++i)
        parts[r].signal += matched.taps[i] * (plane.rows[r][i] * factors[i]).real();
    }
    return parts;
  }

  /// A parameter's standard error. A pulse that shows in only some rows has less leverage.
  [[nodiscard]] double error_of(const Plane& plane, const PhaseDerivatives& derivatives) const {
    const Filter matched = filter();
    std::vector<double> signal_shares(plane.rows.size());
    std::ranges::transform(parts_of(plane), signal_shares.begin(), &Part::signal);
    const double total = std::accumulate(signal_shares.begin(), signal_shares.end(), 0.0);
    for (double& share : signal_shares) share /= total;

    const double even = covariance(derivatives, derivatives, plane.shares);
    const double leverage =
        std::clamp(covariance(derivatives, derivatives, signal_shares), even / 100, even);
    const double rate =
        2 * std::numbers::pi * std::sqrt(matched.mean_of([](double k) { return k * k; }));
    return std::sqrt(even) / (leverage * rate * model_.match.snr);
  }

  [[nodiscard]] double ducy_error() const {
    const Filter matched = filter();
    const double mean = matched.mean_of([](double k) { return k * k; });
    const double spread =
        std::sqrt(matched.mean_of([&](double k) { return std::pow(k * k - mean, 2); }));
    const double rate = std::pow(std::numbers::pi, 2) * model_.ducy / (2 * std::numbers::ln2);
    return std::min(kWidestDucy, 1 / (model_.match.snr * rate * spread));
  }

  void trace_dm(const Plane& plane, Refinement& result) {
    const double reach =
        std::min(kDmCurveWidths * seen_width(), 1.5) / (plane.places.front() - plane.places.back());
    const double first = std::max(-reach, -result.dm.value);
    const Filter matched = filter();
    result.dms.resize(kDmCurvePoints);
    result.dm_snrs.resize(kDmCurvePoints);
    in_parts(kDmCurvePoints, [&](Count i) {
      const double change = std::lerp(first, reach, static_cast<double>(i) / (kDmCurvePoints - 1));
      result.dms[i] = static_cast<float>(result.dm.value + change);
      result.dm_snrs[i] = static_cast<float>(snr_after(plane, plane.places, change, matched));
    });
  }

  Refinement describe() {
    const Guess& guess = plan_->guess;
    const double duration = plan_->shape.duration();
    const double period = 1 / (1 / guess.period - model_.drift / duration);
    const double phase = model_.match.phase + 0.5 / static_cast<double>(plan_->bins);
    Refinement result{.period = {period, error_of(by_time_, by_time_.places)},
                      .dm = {guess.dm, kFixed},
                      .accel = {guess.motion.accel, kFixed},
                      .ducy = {model_.ducy, ducy_error()},
                      .phase = phase - std::floor(phase),
                      .snr = model_.match.snr};
    if (free_accel_) {
      const CurvatureDerivatives curve(by_time_);
      const double error = error_of(by_time_, curve.derivatives);
      const double per_turn = accel_for_offset(period / 4, duration);
      result.accel = {guess.motion.accel * period / guess.period + model_.curve * per_turn,
                      error * per_turn};
      result.period.error = std::hypot(result.period.error, curve.drift * error);
    }
    result.period.error *= period * period / duration;

    Portraits portraits(fold_, model_, noise_.weights);
    portraits.draw_profile(by_time_, result);
    result.time_phase = portraits.draw(by_time_, options_->subints);
    std::vector<Part> subbands;
    std::vector<double> band_places;
    if (free_dm_) {
      const Plane plane = fold_.by_frequency(model_);
      subbands = parts_of(plane);
      result.dm = {std::max(0.0, guess.dm + model_.dm), error_of(plane, plane.places)};
      result.frequency_phase = portraits.draw(plane, std::ssize(plane.rows));
      for (const Subband& band : fold_.cube().subbands) {
        result.subband_frequencies.push_back(static_cast<float>(band.frequency));
      }
      trace_dm(plane, result);
      band_places = plane.places;
    }
    if (options_->snr_grid)
      trace_snr_grid(fold_, model_, filter(), by_time_.places, band_places, seen_width(), result);
    weigh_parts(parts_of(by_time_), subbands, result);
    return result;
  }

  AlignedFold fold_;
  const FoldPlan* plan_;
  const FitOptions* options_;
  bool free_dm_;
  bool free_accel_;
  PulseModel model_;
  Plane by_time_;
  NoiseSpectrum noise_;
};

}  // namespace

std::optional<PulseFit> fit_pulse(Cube& cube, const FitOptions& options) {
  return PulseFitter(cube, options).fit();
}

}  // namespace pleat::refine
