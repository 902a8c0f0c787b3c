#include "candidates/refine/band_fit.hpp"

#include <array>
#include <numbers>
#include <numeric>
#include <optional>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"

namespace pleat::refine {
namespace {

constexpr Count kMostGaussians = 4;
constexpr double kScatteringIndex = -4;
constexpr double kTailTrials = 10;
constexpr int kMostSteps = 20;

using Complex = std::complex<double>;

/// A template's values: the DM, the tail's length in the middle of the band, and then each
/// Gaussian's phase, width and area. Times are in turns.
using Values = std::vector<double>;
enum : Count { kDm, kTail, kPhase, kWidth, kArea, kOfGaussian = 3 };

/// The products of the template's derivatives by each value, and last of what it leaves of the
/// data, all weighted by the noise.
struct Normal {
  Count size = 0;
  std::vector<double> products;
  double gain = 0;

  [[nodiscard]] double at(Count i, Count j) const {
    return products[std::max(i, j) * size + std::min(i, j)];
  }
};

struct Fitted {
  Values values;
  Normal normal;
};

class BandFitter {
 public:
  BandFitter(const AlignedFold& fold, const Plane& plane, std::span<const double> weights,
             std::span<const double> signals, Bounds<double> dms)
      : fold_(fold),
        plane_(plane),
        weights_(weights),
        levels_(signals.begin(), signals.end()),
        dms_(dms) {
    const double total = std::reduce(levels_.begin(), levels_.end());
    WeightedMean place;
    WeightedMean frequency;
    for (Count f = 0; f < bands(); ++f) {
      levels_[f] /= total;
      if (!(levels_[f] > 0)) continue;
      place.add(plane.places[f], levels_[f] * levels_[f] / plane.shares[f]);
      frequency.add(fold.cube().subbands[f].frequency, levels_[f]);
    }
    centre_ = place.mean();
    for (const Subband& band : fold.cube().subbands)
      tails_.push_back(bands() > 1 ? std::pow(band.frequency / frequency.mean(), kScatteringIndex)
                                   : 1);
  }

  [[nodiscard]] BandFit run(const PulseModel& model, bool is_rich) const {
    Fitted best = fitted({0, 0, model.match.phase, model.ducy, model.match.amplitude});
    if (is_rich) best = enriched(std::move(best));

    BandFit fit{.dm = {best.values[kDm], dm_error(best)},
                .pulse = Harmonics(harmonics_of(best.values)),
                .is_plain = best.values[kTail] == 0 && std::ssize(best.values) == kArea + 1};
    const Harmonics profile = profile_of(best.values);
    double signal = 0;
    double power = 0;
    for (Count f = 0; f < bands(); ++f) {
      const Harmonics response = response_of(best.values, f, std::ssize(profile));
      const Harmonics aligned = advance(best.values[kDm] * plane_.places[f], std::ssize(profile));
      for (Count i = 0; i < std::ssize(profile); ++i) {
        const Complex pulse = product(profile[i], response[i]);
        signal += weights_[i] * product(std::conj(pulse), plane_.rows[f][i]).real();
        power += weights_[i] * std::norm(pulse) * plane_.shares[f];
        fit.pulse[i] += levels_[f] * product(pulse, aligned[i]);
      }
    }
    fit.snr = signal * std::sqrt(2 / power);
    return fit;
  }

 private:
  [[nodiscard]] Count bands() const { return std::ssize(plane_.rows); }
  /// Of a further Gaussian: four coadds. What is sharper seems to lie at the DM that was folded at.
  [[nodiscard]] double narrowest() const {
    return std::min(2 / static_cast<double>(weights_.size()), 0.25);
  }
  [[nodiscard]] double gaussian_trials() const { return 100 / narrowest(); }

  [[nodiscard]] Count harmonics_of(const Values& values) const {
    double width = 1;
    for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian)
      width = std::min(width, values[i]);
    return std::ssize(fold_.pulse_shape(width));
  }

  /// Of area 1. `first` is the place of its phase among the values.
  [[nodiscard]] Harmonics gaussian_of(const Values& values, Count first, Count harmonics) const {
    std::vector<double> shape = fold_.pulse_shape(values[first + 1]);
    shape.resize(harmonics);
    Harmonics own = advance(-values[first], harmonics);
    std::ranges::transform(own, shape, own.begin(), std::multiplies());
    return own;
  }

  [[nodiscard]] Harmonics profile_of(const Values& values) const {
    Harmonics sum(harmonics_of(values));
    for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
      const Harmonics own = gaussian_of(values, first, std::ssize(sum));
      for (Count i = 0; i < std::ssize(sum); ++i) sum[i] += values[first + 2] * own[i];
    }
    return sum;
  }

  static double rate_of(Count index) {
    return 2 * std::numbers::pi * static_cast<double>(index + 1);
  }

  [[nodiscard]] Complex tail_of(const Values& values, Count band, Count index) const {
    const double angle = rate_of(index) * values[kTail] * tails_[band];
    return Complex(1, -angle) / (1 + angle * angle);
  }

  /// What the sweep and the tail do to each harmonic in one sub-band.
  [[nodiscard]] Harmonics response_of(const Values& values, Count band, Count harmonics) const {
    Harmonics own = advance(-values[kDm] * (plane_.places[band] - centre_), harmonics);
    for (Count i = 0; values[kTail] > 0 && i < std::ssize(own); ++i)
      own[i] = product(own[i], tail_of(values, band, i));
    return own;
  }

  [[nodiscard]] Normal normal_of(const Values& values) const {
    const Count size = std::ssize(values) + 1;
    const Harmonics profile = profile_of(values);
    std::vector<Harmonics> gaussians;
    for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian)
      gaussians.push_back(gaussian_of(values, first, std::ssize(profile)));

    // In one harmonic, each derivative is a multiple of one of four vectors over the sub-bands.
    enum : Count { kLevel, kSwept, kTailed, kLeft, kVectors };
    std::vector<std::array<Complex, kVectors * kVectors>> grams(profile.size());
    Normal normal{size, std::vector<double>(size * size)};
    for (Count f = 0; f < bands(); ++f) {
      if (!(levels_[f] > 0)) continue;
      const Harmonics response = response_of(values, f, std::ssize(profile));
      const double lever = plane_.places[f] - centre_;
      for (Count i = 0; i < std::ssize(profile); ++i) {
        const Complex level = levels_[f] * response[i];
        const std::array<Complex, kVectors> own{
            level, level * lever,
            values[kTail] > 0 ? product(level, tail_of(values, f, i)) * tails_[f] : 0,
            plane_.rows[f][i] - product(level, profile[i])};
        const double weight = weights_[i] / plane_.shares[f];
        normal.gain += weight * (std::norm(plane_.rows[f][i]) - std::norm(own[kLeft]));
        for (Count a = 0; a < kVectors; ++a) {
          const Complex first = weight * std::conj(own[a]);
          for (Count b = 0; b <= a; ++b) grams[i][a * kVectors + b] += product(first, own[b]);
        }
      }
    }

    std::vector<std::pair<Complex, Count>> terms(size, {1, kLeft});  // factors, and vectors
    for (Count i = 0; i < std::ssize(profile); ++i) {
      const double rate = rate_of(i);
      const Complex later(0, -rate);  // the derivative of a delay
      terms[kDm] = {product(later, profile[i]), kSwept};
      terms[kTail] = {terms[kDm].first, kTailed};
      for (Count g = 0, first = kPhase; g < std::ssize(gaussians); ++g, first += kOfGaussian) {
        const Complex own = values[first + 2] * gaussians[g][i];
        terms[first] = {product(later, own), kLevel};
        terms[first + 1] = {-own * rate * rate * values[first + 1] / (8 * std::numbers::ln2),
                            kLevel};
        terms[first + 2] = {gaussians[g][i], kLevel};
      }
      for (Count a = 0; a < size; ++a) {
        for (Count b = 0; b <= a; ++b) {
          const auto& [first, row] = terms[a];
          const auto& [second, column] = terms[b];
          const Complex gram = row >= column ? grams[i][row * kVectors + column]
                                             : std::conj(grams[i][column * kVectors + row]);
          normal.products[a * size + b] +=
              2 * product(product(std::conj(first), second), gram).real();
        }
      }
    }
    return normal;
  }

  /// By Levenberg and Marquardt's method.
  [[nodiscard]] Fitted fitted(const Values& start) const {
    Fitted best{start, normal_of(start)};
    double damping = 1e-3;
    for (int step = 0; step < kMostSteps; ++step) {
      const Normal& normal = best.normal;
      const std::vector<double> shares = last_remainder(normal.size, [&](Count i, Count j) {
                                           return normal.at(i, j) * (i == j ? 1 + damping : 1);
                                         }).shares;
      Values values = best.values;
      for (Count i = 0; i < std::ssize(values); ++i) values[i] -= shares[i];
      values[kDm] = std::clamp(values[kDm], dms_.min, dms_.max);
      values[kTail] = std::clamp(values[kTail], best.values[kTail] / 4, 1.0);
      for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian) {
        values[i] = std::clamp(values[i], std::min(narrowest(), start[i]), 0.5);
        values[i + 1] = std::max(values[i + 1], 0.0);
      }
      Normal next = normal_of(values);
      const double rise = next.gain - normal.gain;
      if (rise > 0) best = {std::move(values), std::move(next)};
      if (std::abs(rise) < 0.05) break;
      damping *= rise > 0 ? 0.1 : 30;
    }
    return best;
  }

  [[nodiscard]] Fitted enriched(Fitted best) const {
    if (bands() > 1 && proposal(best)) best = fitted(sharpened(best));
    while (true) {
      Fitted tailed = with_tail(best);
      const std::optional<Values> values = proposal(best);
      Fitted more = values ? fitted(*values) : best;
      // A tail has one value to choose, and a Gaussian has a phase and a width.
      const double of_tail = surplus(tailed.normal.gain - best.normal.gain, kTailTrials);
      const double of_more = surplus(more.normal.gain - best.normal.gain, gaussian_trials());
      if (!(std::max(of_tail, of_more) > 0)) return best;
      best = std::move(of_tail > of_more ? tailed : more);
    }
  }

  /// At the DM, of those that its error allows, where the profile has the most power. A fit of
  /// sharp parts cannot find its way there from far off.
  [[nodiscard]] Values sharpened(const Fitted& plain) const {
    constexpr Count kSteps = 24;  // each way, over three errors
    const double step = 3 * dm_error(plain) / kSteps;
    const std::vector<double> shape = fold_.pulse_shape(narrowest());
    std::pair<double, double> best{0, plain.values[kDm]};
    for (Count i = -kSteps; i <= kSteps && std::isfinite(step); ++i) {
      const double dm = plain.values[kDm] + static_cast<double>(i) * step;
      if (dm < dms_.min || dm > dms_.max) continue;
      const Harmonics sum = matched_sum(plane_.rows, dm);
      double power = 0;
      for (Count k = 0; k < std::ssize(shape); ++k)
        power += weights_[k] * std::norm(shape[k] * sum[k]);
      best = std::max(best, {power, dm});
    }
    Values values = plain.values;
    values[kDm] = best.second;
    return values;
  }

  /// Of the rows, without the sweep of a DM, each weighted by its signal over its noise.
  [[nodiscard]] Harmonics matched_sum(std::span<const Harmonics> rows, double dm) const {
    Harmonics sum(weights_.size());
    for (Count f = 0; f < bands(); ++f) {
      if (!(levels_[f] > 0)) continue;
      Harmonics factors = advance(dm * (plane_.places[f] - centre_), std::ssize(sum));
      for (Complex& factor : factors) factor *= levels_[f] / plane_.shares[f];
      add_products(rows[f], factors, sum);
    }
    return sum;
  }

  [[nodiscard]] Fitted with_tail(const Fitted& plain) const {
    // A tail changes a Gaussian by a small part of its gain.
    if (plain.values[kTail] > 0 || !is_shown(plain.normal.gain / 4, kTailTrials)) return plain;
    Values values = plain.values;
    values[kTail] = values[kWidth] / 3;
    for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
      values[first] -= 0.7 * values[kTail];
      values[first + 1] *= 0.6;
    }
    return fitted(values);
  }

  /// With a further Gaussian where the most is left, at the width that matches that best.
  [[nodiscard]] std::optional<Values> proposal(const Fitted& fewer) const {
    if (std::ssize(fewer.values) == kPhase + kMostGaussians * kOfGaussian) return std::nullopt;
    const Harmonics profile = profile_of(fewer.values);
    std::vector<Harmonics> rows = plane_.rows;
    double power = 0;
    for (Count f = 0; f < bands(); ++f) {
      if (!(levels_[f] > 0)) continue;
      const Harmonics response = response_of(fewer.values, f, std::ssize(profile));
      for (Count i = 0; i < std::ssize(profile); ++i)
        rows[f][i] -= levels_[f] * product(profile[i], response[i]);
      power += levels_[f] * levels_[f] / plane_.shares[f];
    }
    const Harmonics left = matched_sum(rows, fewer.values[kDm]);
    Match best;
    double best_width = 0;
    for (int halvings = 2; std::ldexp(1, -halvings) >= narrowest(); ++halvings) {
      const double width = std::ldexp(1, -halvings);
      const Match own = fold_.transformer().match(left, {fold_.pulse_shape(width), weights_});
      if (own.snr > best.snr) std::tie(best, best_width) = std::pair(own, width);
    }
    // The others take part of what it would have, so this is only a first test.
    if (!(gain_of(best.snr) / power > cost_of(gaussian_trials()))) return std::nullopt;
    Values values = fewer.values;
    values.insert(values.end(), {best.phase - values[kTail], best_width, best.amplitude / power});
    return values;
  }

  /// With the other values free. Sub-bands whose pulses lie further from the fit than their noise
  /// allows widen it, and so do far ones that have less signal than they were given.
  [[nodiscard]] double dm_error(const Fitted& fit) const {
    const Count last = std::ssize(fit.values) - 1;
    const double information = last_remainder(last + 1, [&](Count i, Count j) {
                                 return fit.normal.at(last - i, last - j);
                               }).squares;
    const Harmonics profile = profile_of(fit.values);
    double squares = 0;
    double draws = -2;
    WeightedMean height;  // of the data, over the template, where the DM's leverage is
    for (Count f = 0; f < bands(); ++f) {
      if (!(levels_[f] > 0)) continue;
      const Harmonics response = response_of(fit.values, f, std::ssize(profile));
      double slope = 0;
      WeightedMean bend;
      for (Count i = 0; i < std::ssize(profile); ++i) {
        const Complex pulse = levels_[f] * product(profile[i], response[i]);
        const Complex match = product(std::conj(pulse), plane_.rows[f][i]);
        const double weight = 2 * weights_[i] / plane_.shares[f];
        slope += weight * rate_of(i) * match.imag();
        bend.sum += weight * std::pow(rate_of(i), 2) * match.real();
        bend.count += weight * std::pow(rate_of(i), 2) * std::norm(pulse);
      }
      squares += slope * slope / bend.count;
      draws += 1;
      height.add(bend.mean(), bend.count * std::pow(plane_.places[f] - centre_, 2));
    }
    if (!(information > 0 && height.count > 0)) return HUGE_VAL;
    return std::sqrt(shown_variance(squares, draws) / information) /
           std::clamp(height.mean(), 0.1, 1.0);
  }

  const AlignedFold& fold_;
  const Plane& plane_;
  std::span<const double> weights_;
  std::vector<double> levels_;  // by sub-band: its share of the signal
  std::vector<double> tails_;   // likewise: its tail, over that in the middle of the band
  double centre_ = 0;           // the place about which the DM turns the sweep
  Bounds<double> dms_;
};

}  // namespace

BandFit fit_band(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                 std::span<const double> weights, std::span<const double> signals,
                 Bounds<double> dms, bool is_rich) {
  return BandFitter(fold, plane, weights, signals, dms).run(model, is_rich);
}

}  // namespace pleat::refine
