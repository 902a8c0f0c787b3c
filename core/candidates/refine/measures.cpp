#include "candidates/refine/measures.hpp"

#include <array>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/model_choice.hpp"
#include "candidates/refine/band_template.hpp"
#include "candidates/refine/scintillation.hpp"
#include "candidates/refine/standard.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

constexpr double kValuesInWidth = 16;  // of a standard, across its narrowest Gaussian
constexpr Bounds<double> kStandardValues{512, 16384};
constexpr double kOneCoadd = 0.25;  // as BandSetup::sharpest

/// Turns between the outermost points at a share of the peak's height. A part that is over a
/// quarter of a turn from the peak, and apart from it, is an interpulse and does not count.
double width_at(std::span<const double> profile, double share) {
  const Count size = std::ssize(profile);
  const auto [low, high] = std::ranges::minmax_element(profile);
  const double level = std::lerp(*low, *high, share);
  const Count top = high - profile.begin();
  double width = 0;
  for (const Count way : {-1, 1}) {
    const auto at = [&](Count steps) { return profile[(top + way * steps + size) % size]; };
    Count last = 0;
    for (Count steps = 1; steps < size - 1 && (4 * steps < size || last == steps - 1); ++steps) {
      if (at(steps) > level) last = steps;
    }
    width += static_cast<double>(last) + (at(last) - level) / (at(last) - at(last + 1));
  }
  return std::min(width / static_cast<double>(size), 1.0);
}

/// By sub-band. A very bright pulsar has itself raised the variance that its channels were scaled
/// by.
std::vector<double> gains_of(const AlignedFold& fold, const Plane& plane,
                             std::span<const double> weights) {
  constexpr double kMostOwn = 0.9;
  std::vector<double> gains;
  for (std::size_t f = 0; f < plane.rows.size(); ++f) {
    const double gain = fold.cube().subbands[f].gain;
    double power = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] > 0) power += std::norm(plane.rows[f][i]) - plane.shares[f] / weights[i];
    }
    const double own = fold.cube().own_scale * 2 * power / std::pow(gain * fold.unit(), 2);
    gains.push_back(gain > 0 ? gain * std::sqrt(1 - std::clamp(own, 0.0, kMostOwn)) : 0);
  }
  return gains;
}

/// A template under one spectrum.
class PulseGauge {
 public:
  /// `spectrum` is by sub-band, in proportion to the flux density.
  PulseGauge(const AlignedFold& fold, const Plane& plane, std::span<const double> weights,
             Bounds<double> dms, std::vector<double> spectrum, double tail_index = kScatteringIndex)
      : fold_(&fold),
        plane_(&plane),
        weights_(weights),
        gains_(gains_of(fold, plane, weights)),
        spectrum_(std::move(spectrum)),
        fitter_(fold, plane, weights, setup(dms, tail_index)) {}

  [[nodiscard]] const BandFitter& fitter() const { return fitter_; }
  [[nodiscard]] const std::vector<double>& spectrum() const { return spectrum_; }

  /// Each sub-band's own under the fitted shape, and in the unit of flux_of().
  [[nodiscard]] std::vector<SubbandFlux> own_fluxes(const Values& values) const {
    const Harmonics profile = fitter_.profile_of(values);
    std::vector<SubbandFlux> all(fitter_.bands());
    for (Count f = 0; f < fitter_.bands(); ++f) {
      all[f].log_frequency = fitter_.log_frequency(f);
      if (!(plane_->shares[f] > 0 && gains_[f] > 0)) continue;
      const Harmonics response = fitter_.response_of(values, f, std::ssize(profile));
      WeightedMean height;
      for (Count i = 0; i < std::ssize(profile); ++i) {
        const std::complex<double> pulse = product(profile[i], response[i]);
        const double weight = 2 * weights_[i] / plane_->shares[f];
        height.sum += weight * product(std::conj(pulse), plane_->rows[f][i]).real();
        height.count += weight * std::norm(pulse);
      }
      if (!(height.count > 0)) continue;
      all[f].flux = height.mean() / gains_[f];
      all[f].variance = 1 / (height.count * std::pow(gains_[f], 2));
    }
    return all;
  }

  /// Whether those are shown to depart from the fitted spectrum.
  [[nodiscard]] bool scintillates(const Values& values) const {
    double squares = 0;
    double draws = -2;
    for (Count f = 0; const SubbandFlux& own : own_fluxes(values)) {
      squares += std::pow(own.flux - flux_of(values, f++), 2) / own.variance;
      draws += std::isfinite(own.variance) ? 1 : 0;
    }
    return shown_variance(squares, draws) > 1;
  }

  /// The fit leans on the brightest scintles, so it gives way to the plain sum of the sub-bands.
  void sum_scintles(const Values& values, Measurement& flux) const {
    double sum = 0;
    double variance = 0;
    double fitted = 0;
    double information = 0;
    const std::vector<SubbandFlux> all = own_fluxes(values);
    for (Count f = 0; f < std::ssize(all); ++f) {
      if (!std::isfinite(all[f].variance)) continue;
      sum += all[f].flux;
      variance += all[f].variance;
      fitted += flux_of(values, f);
      information += std::pow(flux_of(values, f), 2) / all[f].variance;
    }
    const double more = std::max(variance / (fitted * fitted) - 1 / information, 0.0);
    flux = {flux.value * sum / fitted, std::hypot(flux.error, flux.value * std::sqrt(more))};
  }

  [[nodiscard]] MeasuredPulse describe(const Fitted& fit, std::optional<double> sefd) const {
    const Values& values = fit.values;
    double narrowest = 1;
    for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian)
      narrowest = std::min(narrowest, values[i]);
    const Transformer fine(
        Count{1} << ceil_log2(std::llround(
            std::clamp(kValuesInWidth / narrowest, kStandardValues.min, kStandardValues.max))));
    Harmonics shape = shape_of(values, fine.bins() / 2 - 1);
    Values unswept = values;
    unswept[kDm] = 0;
    MeasuredPulse pulse{.seen = fitter_.summed(unswept), .peak = peak_of(fine.to_bins(shape))};
    move_earlier(shape, pulse.peak - 0.5);
    pulse.standard = from_0_to_1(fine.to_bins(shape));

    const Numbers best = numbers_of(values, fine);
    Numbers errors = errors_of(fit, fine);
    allow_for(fit.rivals, best, fine, errors);
    const auto measured = [&](Count which, double unit) {
      return Measurement{unit * best.at(which), unit * errors.at(which)};
    };
    const double period = fold_->cube().plan.guess.period;
    pulse.measures = {.w50 = measured(kW50, period), .w10 = measured(kW10, period)};
    if (values[kTail] > 0) pulse.measures.scatter_time = measured(kScatter, period);
    if (errors[kSlope] > 0) pulse.measures.spectral_index = measured(kSlope, 1);
    if (sefd) pulse.measures.flux = measured(kFlux, 1e3 * *sefd);
    return pulse;
  }

 private:
  enum : Count { kW50, kW10, kScatter, kSlope, kFlux, kNumbers };
  using Numbers = std::array<double, kNumbers>;  // in turns, and over the SEFD

  [[nodiscard]] const Subband& subband(Count f) const { return fold_->cube().subbands[f]; }
  [[nodiscard]] double signal_of(Count f) const {
    return plane_->shares[f] > 0 ? spectrum_[f] * gains_[f] : 0;
  }

  /// For each unit of the template's area.
  [[nodiscard]] double flux_of(const Values& values, Count f) const {
    double signal = 0;
    for (Count other = 0; other < std::ssize(spectrum_); ++other) signal += signal_of(other);
    return spectrum_[f] * std::exp(values[kIndex] * fitter_.log_frequency(f)) / signal;
  }

  [[nodiscard]] double weight_of(Count f) const {
    return pulses::weight_at(subband(f).frequency, fold_->cube().plan.spectral_index);
  }

  [[nodiscard]] BandSetup setup(Bounds<double> dms, double tail_index) const {
    BandSetup own{.dms = dms, .tail_index = tail_index, .sharpest = kOneCoadd, .splits = true};
    WeightedMean spread;
    for (Count f = 0; f < std::ssize(spectrum_); ++f) {
      own.levels.push_back(signal_of(f));
      spread.add(std::pow(subband(f).spread, 2), signal_of(f));
    }
    own.fits_index = std::ranges::count_if(own.levels, [](double level) { return level > 0; }) > 1;
    own.blur = kSigmasInFwhm * std::sqrt(spread.mean()) / fold_->cube().plan.guess.period;
    return own;
  }

  /// Summed over the channels that are used, whatever weights the fold gave them.
  [[nodiscard]] Harmonics shape_of(Values values, Count most) const {
    Harmonics shape = BandFitter::sharp_profile_of(values, most);
    if (!(values[kTail] > 0)) return shape;
    values[kDm] = 0;
    Harmonics tail(shape.size());
    for (Count f = 0; f < fitter_.bands(); ++f) {
      const double weight = fitter_.level_of(values, f) / weight_of(f);
      const Harmonics own = fitter_.response_of(values, f, std::ssize(shape));
      for (Count i = 0; i < std::ssize(shape); ++i) tail[i] += weight * own[i];
    }
    std::ranges::transform(shape, tail, shape.begin(), product);
    return shape;
  }

  [[nodiscard]] Numbers numbers_of(const Values& values, const Transformer& fine) const {
    const std::vector<double> profile = fine.to_bins(shape_of(values, fine.bins() / 2 - 1));
    double area = 0;
    for (Count i = kArea; i < std::ssize(values); i += kOfGaussian) area += values[i];
    WeightedMean flux;
    for (Count f = 0; f < fitter_.bands(); ++f) flux.add(flux_of(values, f));
    const Cube& cube = fold_->cube();
    return {width_at(profile, 0.5), width_at(profile, 0.1),
            values[kTail] * fitter_.tail_at(frequency_of_delay(cube.top_lag + cube.middle_lag)),
            values[kIndex], area * flux.mean() / fold_->unit()};
  }

  /// Of what the template leaves of the band's sum, over the noise.
  [[nodiscard]] double misfit_of(const Values& values) const {
    const Harmonics profile = fitter_.profile_of(values);
    Harmonics left = plane_->total();
    for (Count f = 0; f < fitter_.bands(); ++f) {
      const Harmonics response = fitter_.response_of(values, f, std::ssize(profile));
      const double level = fitter_.level_of(values, f);
      for (Count i = 0; i < std::ssize(profile); ++i)
        left[i] -= level * product(profile[i], response[i]);
    }
    double squares = 0;
    auto draws = static_cast<double>(kPhase - std::ssize(values));
    for (Count i = 0; i < std::ssize(profile); ++i) {
      squares += 2 * weights_[i] * std::norm(left[i]);
      draws += weights_[i] > 0 ? 2 : 0;
    }
    return shown_variance(squares, draws);
  }

  /// Each of the fit's independent directions moves all the numbers.
  [[nodiscard]] Numbers errors_of(const Fitted& fit, const Transformer& fine) const {
    constexpr double kStep = 0.2;  // of an error, each way
    const double wider = std::sqrt(misfit_of(fit.values));
    Numbers errors{};
    for (const Remainder& direction : remainders(
             std::ssize(fit.values), [&](Count i, Count j) { return fit.normal.at(i, j); })) {
      if (!(direction.squares > 0)) continue;
      const auto moved = [&](double step) {
        Values values = fit.values;
        for (std::size_t i = 0; i < values.size(); ++i)
          values[i] += step * direction.shares[i] / std::sqrt(direction.squares);
        return numbers_of(values, fine);
      };
      const Numbers before = moved(-kStep);
      const Numbers after = moved(kStep);
      for (std::size_t i = 0; i < errors.size(); ++i)
        errors[i] = std::hypot(errors[i], wider * (after[i] - before[i]) / (2 * kStep));
    }
    return errors;
  }

  /// A part that just fails to be shown may be there all the same, and the other way round.
  void allow_for(std::span<const RivalTemplate> rivals, const Numbers& best,
                 const Transformer& fine, Numbers& errors) const {
    std::array<std::vector<RivalValue>, kNumbers> values;
    for (const RivalTemplate& rival : rivals) {
      const Numbers own = numbers_of(rival.values, fine);
      for (std::size_t i = 0; i < own.size(); ++i)
        values[i].push_back({own[i] - best[i], rival.odds});
    }
    std::ranges::transform(values, errors, errors.begin(), error_among);
  }

  const AlignedFold* fold_;
  const Plane* plane_;
  std::span<const double> weights_;
  std::vector<double> gains_;
  std::vector<double> spectrum_;
  BandFitter fitter_;
};

}  // namespace

MeasuredPulse measure_pulse(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                            std::span<const double> weights, Bounds<double> dms,
                            std::optional<double> sefd) {
  std::optional<PulseGauge> gauge;
  const auto fit_under = [&](std::vector<double> spectrum) {
    const BandFitter& fitter =
        gauge.emplace(fold, plane, weights, dms, std::move(spectrum)).fitter();
    return fitter.enriched(fitter.plain(model));
  };
  Fitted best = fit_under(std::vector<double>(plane.rows.size(), 1));
  std::optional<Measurement> index;
  if (gauge.value().scintillates(best.values)) {
    Scintillation scintles = fit_scintillation(gauge.value().own_fluxes(best.values));
    index = scintles.index;
    best = fit_under(std::move(scintles.fluxes));
  }

  // A tail that is alike at all frequencies is the pulsar's own.
  bool is_scattered = fold.cube().top_lag + fold.cube().middle_lag > 0;
  if (best.values[kTail] > 0 && plane.rows.size() > 1) {
    PulseGauge steady(fold, plane, weights, dms, gauge.value().spectrum(), 0);
    Fitted rival = steady.fitter().fitted(best.values);
    if (is_shown(rival.normal.gain - best.normal.gain)) {
      is_scattered = false;
      best = steady.fitter().enriched(std::move(rival));
      gauge.emplace(std::move(steady));
    }
  }
  MeasuredPulse pulse = gauge.value().describe(best, sefd);
  if (!is_scattered) pulse.measures.scatter_time = {NAN, NAN};
  if (index) {
    pulse.measures.spectral_index = *index;
    gauge.value().sum_scintles(best.values, pulse.measures.flux);
  }
  return pulse;
}

}  // namespace pleat::refine
