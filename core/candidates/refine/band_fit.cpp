#include "candidates/refine/band_fit.hpp"

#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"

namespace pleat::refine {
namespace {

constexpr Count kMostGaussians = 4;
constexpr double kScatteringIndex = -4;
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

  [[nodiscard]] BandFit run(const PulseModel& model) const {
    Fitted best = fitted({0, 0, model.match.phase, model.ducy, model.match.amplitude});
    while (true) {
      const Fitted tailed = with_tail(best);
      Fitted more = with_gaussian(best);
      // A tail has one value to choose, and a Gaussian has a phase and a width.
      const double of_tail = surplus(tailed.normal.gain - best.normal.gain, 10);
      const double of_more = surplus(more.normal.gain - best.normal.gain, gaussian_trials());
      if (!(std::max(of_tail, of_more) > 0)) break;
      best = of_tail > of_more ? tailed : std::move(more);
    }

    BandFit fit{.dm = {best.values[kDm], dm_error(best)},
                .pulse = Harmonics(harmonics_of(best.values)),
                .is_plain = best.values[kTail] == 0 && std::ssize(best.values) == kArea + 1};
    const Harmonics profile = profile_of(best.values);
    double signal = 0;
    double power = 0;
    for (Count f = 0; f < bands(); ++f) {
      const Harmonics response = response_of(best.values, f);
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
  [[nodiscard]] double narrowest() const { return 0.5 / static_cast<double>(weights_.size()); }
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
  [[nodiscard]] Harmonics response_of(const Values& values, Count band) const {
    Harmonics own = advance(-values[kDm] * (plane_.places[band] - centre_), harmonics_of(values));
    for (Count i = 0; values[kTail] > 0 && i < std::ssize(own); ++i)
      own[i] = product(own[i], tail_of(values, band, i));
    return own;
  }

  /// Of the sub-bands in `part`.
  [[nodiscard]] Normal normal_of(const Values& values, Interval part) const {
    const Count size = std::ssize(values) + 1;
    const Harmonics profile = profile_of(values);
    std::vector<Harmonics> gaussians;
    for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian)
      gaussians.push_back(gaussian_of(values, first, std::ssize(profile)));

    Normal normal{size, std::vector<double>(size * size)};
    std::vector<Complex> terms(size);
    for (Count f = part.begin; f < part.end; ++f) {
      if (!(levels_[f] > 0)) continue;
      const Harmonics response = response_of(values, f);
      for (Count i = 0; i < std::ssize(profile); ++i) {
        const double rate = rate_of(i);
        const Complex later(0, -rate);  // the derivative of a delay
        const Complex pulse = levels_[f] * product(profile[i], response[i]);
        terms[kDm] = product(later, pulse) * (plane_.places[f] - centre_);
        if (values[kTail] > 0)
          terms[kTail] = product(product(later, pulse), tail_of(values, f, i)) * tails_[f];
        for (Count g = 0, first = kPhase; g < std::ssize(gaussians); ++g, first += kOfGaussian) {
          terms[first + 2] = levels_[f] * product(gaussians[g][i], response[i]);
          const Complex own = values[first + 2] * terms[first + 2];
          terms[first] = product(later, own);
          terms[first + 1] = -own * rate * rate * values[first + 1] / (8 * std::numbers::ln2);
        }
        terms.back() = plane_.rows[f][i] - pulse;

        const double weight = weights_[i] / plane_.shares[f];
        normal.gain += weight * (std::norm(plane_.rows[f][i]) - std::norm(terms.back()));
        for (Count a = 0; a < size; ++a) {
          for (Count b = 0; b <= a; ++b) {
            normal.products[a * size + b] +=
                2 * weight *
                (terms[a].real() * terms[b].real() + terms[a].imag() * terms[b].imag());
          }
        }
      }
    }
    return normal;
  }

  /// By Levenberg and Marquardt's method.
  [[nodiscard]] Fitted fitted(const Values& start) const {
    Fitted best{start, normal_of(start, {0, bands()})};
    double damping = 1e-3;
    for (int step = 0; step < kMostSteps; ++step) {
      const Normal& normal = best.normal;
      const std::vector<double> shares =
          remainders(normal.size,
                     [&](Count i, Count j) { return normal.at(i, j) * (i == j ? 1 + damping : 1); })
              .back()
              .shares;
      Values values = best.values;
      for (Count i = 0; i < std::ssize(values); ++i) values[i] -= shares[i];
      values[kDm] = std::clamp(values[kDm], dms_.min, dms_.max);
      values[kTail] = std::clamp(values[kTail], best.values[kTail] / 4, 1.0);
      for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian) {
        values[i] = std::clamp(values[i], narrowest() / 2, 0.5);
        values[i + 1] = std::max(values[i + 1], 0.0);
      }
      Normal next = normal_of(values, {0, bands()});
      const double rise = next.gain - normal.gain;
      if (rise > 0) best = {std::move(values), std::move(next)};
      if (std::abs(rise) < 0.05) break;
      damping *= rise > 0 ? 0.1 : 30;
    }
    return best;
  }

  [[nodiscard]] Fitted with_tail(const Fitted& plain) const {
    // A tail changes a Gaussian by a small part of its gain.
    if (plain.values[kTail] > 0 || !is_shown(plain.normal.gain / 4, 10)) return plain;
    Values values = plain.values;
    values[kTail] = values[kWidth] / 3;
    for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
      values[first] -= 0.7 * values[kTail];
      values[first + 1] *= 0.8;
    }
    return fitted(values);
  }

  /// It starts where the most is left, at the width that matches that best.
  [[nodiscard]] Fitted with_gaussian(const Fitted& fewer) const {
    if (std::ssize(fewer.values) == kPhase + kMostGaussians * kOfGaussian) return fewer;
    const Harmonics profile = profile_of(fewer.values);
    Harmonics left(weights_.size());
    double power = 0;
    for (Count f = 0; f < bands(); ++f) {
      if (!(levels_[f] > 0)) continue;
      const Harmonics response = response_of(fewer.values, f);
      Harmonics own = plane_.rows[f];
      for (Count i = 0; i < std::ssize(profile); ++i)
        own[i] -= levels_[f] * product(profile[i], response[i]);
      move_earlier(own, fewer.values[kDm] * (plane_.places[f] - centre_));
      for (Count i = 0; i < std::ssize(own); ++i) left[i] += levels_[f] / plane_.shares[f] * own[i];
      power += levels_[f] * levels_[f] / plane_.shares[f];
    }
    Match best;
    double best_width = 0;
    for (int halvings = 2; std::ldexp(1, -halvings) >= narrowest(); ++halvings) {
      const double width = std::ldexp(1, -halvings);
      const Match own = fold_.transformer().match(left, {fold_.pulse_shape(width), weights_});
      if (own.snr > best.snr) std::tie(best, best_width) = std::pair(own, width);
    }
    // The others take part of what it would have, so this is only a first test.
    if (!(gain_of(best.snr) / power > cost_of(gaussian_trials()))) return fewer;
    Values values = fewer.values;
    values.insert(values.end(), {best.phase - values[kTail], best_width, best.amplitude / power});
    return fitted(values);
  }

  /// With the other values free. Sub-bands whose pulses lie further from the fit than their noise
  /// allows widen it.
  [[nodiscard]] double dm_error(const Fitted& fit) const {
    const Count last = std::ssize(fit.values) - 1;
    const double information =
        remainders(last + 1, [&](Count i, Count j) { return fit.normal.at(last - i, last - j); })
            .back()
            .squares;
    double squares = 0;
    double draws = -2;
    for (Count f = 0; f < bands(); ++f) {
      const Normal own = normal_of(fit.values, {f, f + 1});
      if (!(own.at(kDm, kDm) > 0)) continue;
      squares += std::pow(own.at(kDm, last + 1), 2) / own.at(kDm, kDm);
      draws += 1;
    }
    return information > 0 ? std::sqrt(shown_variance(squares, draws) / information) : HUGE_VAL;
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
                 Bounds<double> dms) {
  return BandFitter(fold, plane, weights, signals, dms).run(model);
}

}  // namespace pleat::refine
