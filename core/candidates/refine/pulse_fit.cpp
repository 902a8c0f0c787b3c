#include "candidates/refine/pulse_fit.hpp"

#include <boost/math/tools/minima.hpp>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/parallel.hpp"
#include "candidates/refine/band_fit.hpp"
#include "candidates/refine/fold_toas.hpp"
#include "candidates/refine/kept_fold.hpp"
#include "candidates/refine/parts.hpp"
#include "candidates/refine/portraits.hpp"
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

/// Whether the signals are in proportion to the shares, which add up to 1.
bool is_even(std::span<const double> signals, std::span<const double> shares) {
  const double total = std::reduce(signals.begin(), signals.end());
  return std::ranges::equal(signals, shares, [&](double signal, double share) {
    return std::abs(signal / total - share) < 1e-9;
  });
}

/// The turns that each row moves for one unit of a parameter.
using PhaseDerivatives = std::vector<double>;

/// A change of the drift and the bends together.
struct Direction {
  PhaseDerivatives derivatives;
  double drift = 0;
  MotionAxes::Changes bends{};

  [[nodiscard]] PulseModel from(PulseModel model, double change) const {
    model.drift += change * drift;
    for (std::size_t k = 0; k < bends.size(); ++k) model.bends[k] += change * bends[k];
    return model;
  }
};

/// The drift, and then each axis with as much of those before as makes it independent of them.
std::vector<Direction> directions_in(const Plane& plane, const MotionAxes& axes, double period) {
  std::vector<PhaseDerivatives> plain{plane.places};
  for (Count axis = 0; axis < axes.size(); ++axis) {
    MotionAxes::Changes unit{};
    unit[axis] = 1;
    PhaseDerivatives& own = plain.emplace_back();
    for (const double u : plane.places) own.push_back(axes.delay(unit, u) / period);
  }
  const auto product = [&](Count i, Count j) {
    return covariance(plain[i], plain[j], plane.shares);
  };
  std::vector<Direction> all;
  for (const auto& [shares, squares] : remainders(std::ssize(plain), product)) {
    Direction& own = all.emplace_back(Direction{PhaseDerivatives(plane.places.size()), shares[0]});
    std::copy(shares.begin() + 1, shares.end(), own.bends.begin());
    for (std::size_t k = 0; k < plain.size(); ++k) {
      for (std::size_t s = 0; s < plain[k].size(); ++s)
        own.derivatives[s] += shares[k] * plain[k][s];
    }
  }
  return all;
}

/// It takes a row for each parameter, besides those for the period and the phase.
Freedom freedom_in(const FoldPlan& plan, const FitOptions& options) {
  const bool has_rows = plan.subints() >= 2 + static_cast<Count>(options.freedom);
  return has_rows && !options.is_fixed ? options.freedom : Freedom::none;
}

/// Maximises S/N over one parameter at a time. Their derivatives are independent, so few rounds do.
class PulseFitter {
 public:
  PulseFitter(Cube& cube, const FitOptions& options)
      : fold_(cube, freedom_in(cube.plan, options)),
        plan_(&cube.plan),
        options_(&options),
        has_band_(cube.subbands.front().delay_per_dm > cube.subbands.back().delay_per_dm),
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
    for (int round = 1; round < kFitRounds; ++round) {
      const PulseModel before = model_;
      improve(std::min(options_->reach, seen_width()));
      if (has_settled(before)) break;
    }

    if (!align()) return std::nullopt;
    model_.match = fold_.transformer().match(by_time_.total(), filter());
    if (!(model_.match.snr > 0)) return std::nullopt;
    const double sigma = gaussian_deviate(model_.match.snr, filter(), noise_);
    fit_across_band();
    Plane bands = by_frequency();
    Refinement result = describe(bands);
    std::shared_ptr<const KeptFold> kept = follow_up(std::move(bands), result);
    return PulseFit{std::move(result),
                    sigma,
                    best_boxcar(fold_, fold_.by_time({.ducy = model_.ducy}), noise_.weights),
                    best_boxcar(fold_, by_time_, noise_.weights).snr,
                    pulses_in_profile(harmonic_parts()),
                    std::ranges::count(spectrum_, 0.0) > std::ssize(spectrum_) / 2,
                    std::move(kept)};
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

  [[nodiscard]] std::vector<Direction> directions() const {
    return directions_in(by_time_, fold_.axes(), plan_->guess.period);
  }

  /// Whether the last round moved the pulse, and changed its width, by less than their errors.
  [[nodiscard]] bool has_settled(const PulseModel& before) const {
    const std::vector<Subband>& bands = fold_.cube().subbands;
    const double sweep =
        (bands.front().delay_per_dm - bands.back().delay_per_dm) / plan_->guess.period;
    const double moved = std::abs(model_.drift - before.drift) +
                         std::abs(model_.dm - before.dm) * sweep +
                         std::abs(model_.ducy - before.ducy);
    return fold_.axes().size() == 0 && moved * model_.match.snr < seen_width();
  }

  /// False if there is no noise to be measured.
  bool align() {
    by_time_ = fold_.by_time(model_);
    noise_ = fold_.measure_noise(by_time_, model_, options_->lines);
    return std::ranges::max(noise_.weights) > 0;
  }

  void improve(double reach) {
    if (!align()) return;
    if (options_->is_fixed) return fit_template(by_time_.total());
    Count axis = -1;
    for (const Direction& direction : directions()) {
      Bounds<double> allowed{-HUGE_VAL, HUGE_VAL};
      if (axis >= 0) {
        const double most = fold_.axes().reach(axis);
        allowed = {-most - model_.bends[axis], most - model_.bends[axis]};
      }
      model_ = direction.from(model_, shift(by_time_, direction.derivatives, reach, allowed));
      ++axis;
    }
    if (has_band_) {
      by_time_ = fold_.by_time(model_);
      Plane plane = fold_.by_frequency(model_);
      model_.dm += shift(plane, plane.places, reach, {-plan_->guess.dm - model_.dm, HUGE_VAL});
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

  [[nodiscard]] Plane by_frequency() const {
    return has_band_ ? fold_.by_frequency(model_) : Plane{{by_time_.total()}, {1}, {}, {0}};
  }

  /// Beyond the model's.
  [[nodiscard]] Bounds<double> dms_within(const Plane& plane) const {
    if (!has_band_ || options_->is_fixed) return {0, 0};
    const double turn = 1 / (plane.places.front() - plane.places.back());  // of sweep
    return {std::min(0.0, std::max(-plan_->guess.dm - model_.dm, -turn)), turn};
  }

  /// The DM moves to where the template and the source's own spectrum put it.
  void fit_across_band() {
    const Plane plane = by_frequency();
    const Bounds<double> dms = dms_within(plane);
    spectrum_ = fitted_spectrum(parts_of(plane));
    band_ = fit_band(fold_, plane, model_, noise_.weights, spectrum_, dms, options_->is_rich);
    if (!has_band_ || options_->is_fixed) return;
    // Where that changes little, the DM stays the one at which the band's sum is strongest.
    const double even = error_of(plane, plane.places);
    if ((band_.is_plain && is_even(spectrum_, plane.shares)) ||
        (std::abs(band_.dm.value) < even / 2 && std::abs(std::log(band_.dm.error / even)) < 0.2)) {
      band_.dm = {0, even};
      return;
    }
    band_.dm.error = std::min(band_.dm.error, dms.max);
    model_.dm += band_.dm.value;
    by_time_ = fold_.by_time(model_);
    fit_template(by_time_.total());
  }

  /// Across the sub-bands that hold the signal. A sweep of under half a sample may be an effect of
  /// the pulse's shape, however well it is fitted.
  void weigh_sweep(Plane plane, Refinement& result) {
    const Measurement& dm = result.dm;
    std::vector<double> signal_shares = spectrum_;
    const double total = std::reduce(spectrum_.begin(), spectrum_.end());
    double power = 0;
    for (std::size_t f = 0; f < plane.rows.size(); ++f) {
      const double weight = plane.shares[f] > 0 ? spectrum_[f] / plane.shares[f] : 0;
      for (auto& harmonic : plane.rows[f]) harmonic *= weight;
      power += weight * spectrum_[f];
      signal_shares[f] /= total;
    }
    result.sweep = dm.value * plan_->guess.period *
                   std::sqrt(12 * covariance(plane.places, plane.places, signal_shares));
    const Filter matched = filter();
    const double gain = (gain_of(snr_after(plane, plane.places, 0, matched)) -
                         gain_of(snr_after(plane, plane.places, -dm.value, matched))) /
                        power;
    result.is_dispersed =
        result.sweep > plan_->shape.tsamp / 2 &&
        is_shown(std::min(gain, gain_of(dm.value / dm.error)), dm.value / dm.error);
  }

  [[nodiscard]] std::vector<Part> harmonic_parts() const {
    const Filter matched = filter();
    const Harmonics total = by_time_.total();
    const Harmonics factors = advance(model_.match.phase, std::ssize(matched.taps));
    std::vector<Part> parts;
    parts.reserve(factors.size());
    for (Count i = 0; i < std::ssize(factors); ++i) {
      parts.push_back({matched.taps[i] * (total[i] * factors[i]).real(),
                       matched.taps[i] * matched.shape[i] / matched.response});
    }
    return parts;
  }

  double snr_after(const Plane& plane, PhaseDerivatives derivatives, double change,
                   const Filter& matched) {
    for (double& derivative : derivatives) derivative *= change;
    const Harmonics profile = shifted_sum(plane.rows, derivatives, std::ssize(matched.taps));
    return fold_.transformer().match(profile, matched).snr;
  }

  /// Finds the best change of a parameter, of those allowed, and moves the rows by it.
  double shift(Plane& plane, const PhaseDerivatives& derivatives, double reach,
               Bounds<double> allowed) {
    const auto [low, high] = std::ranges::minmax(derivatives);
    const double spread = high - low;
    // Nothing can be told if all the data are in one row.
    if (!(covariance(derivatives, derivatives, plane.shares) > 1e-6 * spread * spread)) return 0;
    const Filter matched = filter();
    const double change =
        maximise([&](double x) { return snr_after(plane, derivatives, x, matched); },
                 {std::clamp(allowed.min, -reach / spread, 0.0),
                  std::clamp(allowed.max, 0.0, reach / spread)},
                 seen_width() / spread);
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

  /// Of the rows' phases, over what noise gives. Pulses that jitter, or are made of spikes, raise
  /// it.
  [[nodiscard]] double timing_variance(const Plane& plane) const {
    const Filter matched = filter();
    const Harmonics factors = advance(model_.match.phase, std::ssize(matched.taps));
    double squares = 0;
    double shares = 0;
    for (std::size_t r = 0; r < plane.rows.size(); ++r) {
      double slope = 0;
      for (Count i = 0; i < std::ssize(factors); ++i)
        slope +=
            matched.taps[i] * static_cast<double>(i + 1) * (plane.rows[r][i] * factors[i]).imag();
      squares += slope * slope;
      shares += plane.shares[r] * plane.shares[r];
    }
    const double draws = 1 / shares - 2 - static_cast<double>(fold_.axes().size());
    return shown_variance(squares / shares / matched.mean_of([](double k) { return k * k; }),
                          draws);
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

  /// The period and the motion that a model comes to, with no errors.
  [[nodiscard]] Refinement timing_of(const PulseModel& model) const {
    const Guess& guess = plan_->guess;
    const double duration = plan_->shape.duration();
    const Motion bent = fold_.axes().moved(model.bends);
    const double rate = 1 - mean_slope(guess.motion, duration) + mean_slope(bent, duration);
    const double period = 1 / (rate / guess.period - model.drift / duration);
    const Motion motion = scaled(bent, period / guess.period);
    Refinement result{
        .period = {period, kFixed},
        .accel = {options_->freedom == Freedom::none ? bent.accel : motion.accel, kFixed},
        .jerk = {motion.jerk, kFixed}};
    if (const Orbit& orbit = motion.orbit; orbit.size != 0) {
      result.orbit_period.value = orbit.period;
      result.orbit_size.value = orbit.size;
      result.orbit_phase.value = orbit.phase;
    }
    return result;
  }

  /// Each direction's error moves several values, and is independent of the others'.
  void add_errors(Refinement& result) const {
    using Value = Measurement Refinement::*;
    const Count axes = fold_.axes().size();
    std::vector<Value> fitted{&Refinement::period, &Refinement::accel, &Refinement::jerk};
    fitted.resize(1 + axes);
    if (axes == static_cast<Count>(Freedom::orbit)) {
      fitted = {&Refinement::period, &Refinement::orbit_period, &Refinement::orbit_size,
                &Refinement::orbit_phase};
    }
    for (const Value value : fitted) (result.*value).error = 0;
    const double jitter = std::sqrt(timing_variance(by_time_));
    Count axis = -1;
    for (const Direction& direction : directions()) {
      const double error = jitter * error_of(by_time_, direction.derivatives);
      const double step = std::min(error, fold_.axes().reach(axis++)) / 100;
      const Refinement moved = timing_of(direction.from(model_, step));
      for (const Value value : fitted) {
        double change = (moved.*value).value - (result.*value).value;
        if (value == &Refinement::orbit_phase) change -= std::round(change);
        (result.*value).error = std::hypot((result.*value).error, change * error / step);
      }
    }
  }

  /// `plane` is by frequency.
  Refinement describe(const Plane& plane) {
    const Guess& guess = plan_->guess;
    const double phase = model_.match.phase + 0.5 / static_cast<double>(plan_->bins);
    Refinement result = timing_of(model_);
    result.dm = {guess.dm, kFixed};
    result.ducy = {model_.ducy, ducy_error()};
    result.phase = phase - std::floor(phase);
    result.snr = band_.is_plain ? model_.match.snr : std::max(model_.match.snr, band_.snr);
    if (!options_->is_fixed) add_errors(result);

    Portraits portraits(fold_, model_, noise_.weights);
    portraits.draw_profile(by_time_.total(), band_.pulse, result);
    result.time_phase = portraits.draw(by_time_, options_->subints);
    std::vector<Part> subbands;
    std::vector<double> band_places;
    if (has_band_) {
      subbands = parts_of(plane);
      if (!options_->is_fixed) {
        result.dm = {std::max(0.0, guess.dm + model_.dm), band_.dm.error};
        weigh_sweep(plane, result);
      }
      result.frequency_phase = portraits.draw(plane, options_->subbands);
      const std::vector<Subband>& bands = fold_.cube().subbands;
      const Count rows = std::min(std::ssize(bands), options_->subbands);
      for (Count r = 0; r < rows; ++r) {
        WeightedMean frequency;
        for (Count f = r * std::ssize(bands) / rows; f < (r + 1) * std::ssize(bands) / rows; ++f)
          frequency.add(bands[f].frequency);
        result.subband_frequencies.push_back(static_cast<float>(frequency.mean()));
      }
      if (options_->is_shown) trace_dm(plane, result);
      band_places = plane.places;
    }
    if (options_->is_shown)
      trace_snr_grid(fold_, model_, filter(), by_time_.places, band_places, seen_width(), result);
    weigh_parts(parts_of(by_time_), subbands, result);
    return result;
  }

  /// Adds the arrival times. Returns what it takes to measure the pulse, if the fit is shown.
  std::shared_ptr<const KeptFold> follow_up(Plane plane, Refinement& result) const {
    WeightedMean lag;
    for (std::size_t f = 0; f < spectrum_.size(); ++f)
      lag.add(fold_.cube().subbands[f].delay_per_dm, spectrum_[f]);
    result.reference = reference_of(model_.match.phase, lag.mean(), fold_, model_);
    if (options_->toas != nullptr) {
      result.toas =
          time_parts(fold_, by_time_, model_, noise_.weights, lag.mean(), *options_->toas);
    }
    if (!options_->is_shown) return nullptr;
    const Bounds<double> dms = dms_within(plane);
    return std::make_shared<KeptFold>(
        fold_, KeptFold::Sums{std::move(plane), by_time_.total(), model_, noise_.weights, dms,
                              lag.mean()});
  }

  AlignedFold fold_;
  const FoldPlan* plan_;
  const FitOptions* options_;
  bool has_band_;
  PulseModel model_;
  Plane by_time_;
  NoiseSpectrum noise_;
  std::vector<double> spectrum_;  // the signal, by sub-band
  BandFit band_;
};

}  // namespace

std::optional<PulseFit> fit_pulse(Cube& cube, const FitOptions& options) {
  return PulseFitter(cube, options).fit();
}

}  // namespace pleat::refine
