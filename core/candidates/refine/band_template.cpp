#include "candidates/refine/band_template.hpp"

#include <array>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/parallel.hpp"

namespace pleat::refine {
namespace {

constexpr Count kMostGaussians = 4;
constexpr double kTailTrials = 10;
constexpr double kSplitTrials = 20;  // for each Gaussian, whose halves are then free to wander
// The most of a Gaussian's gain that a tail adds, and that two parts which pass for it add.
constexpr double kTailShare = 0.25;
constexpr double kSplitShare = 0.1;
constexpr int kMostSteps = 20;

using Complex = std::complex<double>;

Count gaussians_in(const Values& values) {
  return (std::ssize(values) - kPhase) / kOfGaussian;
}

/// In favour of a tail or a split. Each shape that the data could tell apart is taken to be as
/// likely, and a brighter pulse has more. A tail changes the skew, and a split the kurtosis too.
double odds_of(const Fitted& richer, const Fitted& plainer) {
  const double shapes = richer.normal.gain / std::numbers::pi;
  const bool is_tail = richer.values.size() == plainer.values.size();
  return std::exp(richer.normal.gain - plainer.normal.gain -
                  cost_of(is_tail ? std::sqrt(kTailShare * shapes) : kSplitShare * shapes));
}

}  // namespace

BandFitter::BandFitter(const AlignedFold& fold, const Plane& plane, std::span<const double> weights,
                       BandSetup setup)
    : fold_(fold), plane_(plane), weights_(weights), setup_(std::move(setup)) {
  std::vector<double>& levels = setup_.levels;
  const double total = std::reduce(levels.begin(), levels.end());
  WeightedMean place;
  WeightedMean frequency;
  for (Count f = 0; f < bands(); ++f) {
    levels[f] /= total;
    if (!(levels[f] > 0)) continue;
    place.add(plane.places[f], levels[f] * levels[f] / plane.shares[f]);
    frequency.add(fold.cube().subbands[f].frequency, levels[f]);
  }
  centre_ = place.mean();
  frequency_ = frequency.mean();
  for (const Subband& band : fold.cube().subbands) {
    logs_.push_back(bands() > 1 ? std::log(band.frequency / frequency_) : 0);
    tails_.push_back(tail_at(band.frequency));
  }
}

double BandFitter::tail_at(double frequency) const {
  return bands() > 1 ? std::pow(frequency / frequency_, setup_.tail_index) : 1;
}

double BandFitter::level_of(const Values& values, Count band) const {
  return setup_.levels[band] * std::exp(values[kIndex] * logs_[band]);
}

Fitted BandFitter::plain(const PulseModel& model) const {
  return fitted({0, 0, 0, model.match.phase, model.ducy, model.match.amplitude});
}

std::vector<double> BandFitter::shape_of(double width) const {
  return fold_.pulse_shape(std::hypot(width, setup_.blur));
}

Harmonics BandFitter::gaussian_of(const Values& values, Count first, Count harmonics) const {
  std::vector<double> shape = shape_of(values[first + 1]);
  shape.resize(harmonics);
  Harmonics own = advance(-values[first], harmonics);
  std::ranges::transform(own, shape, own.begin(), std::multiplies());
  return own;
}

Harmonics BandFitter::profile_of(const Values& values) const {
  double width = 1;
  for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian)
    width = std::min(width, values[i]);
  Harmonics sum(shape_of(width).size());
  for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
    const Harmonics own = gaussian_of(values, first, std::ssize(sum));
    for (Count i = 0; i < std::ssize(sum); ++i) sum[i] += values[first + 2] * own[i];
  }
  return sum;
}

Harmonics BandFitter::sharp_profile_of(const Values& values, Count most) {
  Harmonics sum;
  for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
    const std::vector<double> shape = gaussian_harmonics(values[first + 1], most);
    const Harmonics later = advance(-values[first], std::ssize(shape));
    sum.resize(std::max(sum.size(), shape.size()));
    for (std::size_t i = 0; i < shape.size(); ++i)
      sum[i] += values[first + 2] * shape[i] * later[i];
  }
  return sum;
}

Complex BandFitter::tail_of(const Values& values, Count band, Count index) const {
  const double angle = rate_of(index) * values[kTail] * tails_[band];
  return Complex(1, -angle) / (1 + angle * angle);
}

Harmonics BandFitter::response_of(const Values& values, Count band, Count harmonics) const {
  Harmonics own = advance(-values[kDm] * (plane_.places[band] - centre_), harmonics);
  for (Count i = 0; values[kTail] > 0 && i < std::ssize(own); ++i)
    own[i] = product(own[i], tail_of(values, band, i));
  return own;
}

Harmonics BandFitter::summed(const Values& values) const {
  const Harmonics profile = profile_of(values);
  Harmonics sum(profile.size());
  for (Count f = 0; f < bands(); ++f) {
    const double level = level_of(values, f);
    for (Count i = 0; i < std::ssize(sum); ++i) sum[i] += level * tail_of(values, f, i);
  }
  std::ranges::transform(sum, profile, sum.begin(), product);
  move_earlier(sum, values[kDm] * centre_);
  return sum;
}

Normal BandFitter::normal_of(const Values& values) const {
  const Count size = std::ssize(values) + 1;
  const Harmonics profile = profile_of(values);
  std::vector<Harmonics> gaussians;
  for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian)
    gaussians.push_back(gaussian_of(values, first, std::ssize(profile)));

  // In one harmonic, each derivative is a multiple of one of a few vectors over the sub-bands.
  enum : Count { kLevel, kSwept, kTailed, kLeft, kTilted, kVectors };
  const Count vectors = setup_.fits_index ? kVectors : kTilted;
  std::vector<std::array<Complex, kVectors * kVectors>> grams(profile.size());
  Normal normal{size, std::vector<double>(size * size)};
  for (Count f = 0; f < bands(); ++f) {
    if (!(setup_.levels[f] > 0)) continue;
    const Harmonics response = response_of(values, f, std::ssize(profile));
    const double lever = setup_.dms.max > setup_.dms.min ? plane_.places[f] - centre_ : 0;
    const double height = level_of(values, f);
    for (Count i = 0; i < std::ssize(profile); ++i) {
      const Complex level = height * response[i];
      const std::array<Complex, kVectors> own{
          level, level * lever,
          values[kTail] > 0 ? product(level, tail_of(values, f, i)) * tails_[f] : 0,
          plane_.rows[f][i] - product(level, profile[i]), level * logs_[f]};
      const double weight = weights_[i] / plane_.shares[f];
      normal.gain += weight * (std::norm(plane_.rows[f][i]) - std::norm(own[kLeft]));
      for (Count a = 0; a < vectors; ++a) {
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
    terms[kIndex] = {profile[i], kTilted};
    for (Count g = 0, first = kPhase; g < std::ssize(gaussians); ++g, first += kOfGaussian) {
      const Complex own = values[first + 2] * gaussians[g][i];
      terms[first] = {product(later, own), kLevel};
      terms[first + 1] = {-own * rate * rate * values[first + 1] / (8 * std::numbers::ln2), kLevel};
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

Fitted BandFitter::fitted(const Values& start) const {
  Fitted best{start, normal_of(start)};
  double damping = 1e-3;
  for (int step = 0; step < kMostSteps; ++step) {
    const Normal& normal = best.normal;
    const std::vector<double> shares = last_remainder(normal.size, [&](Count i, Count j) {
                                         return normal.at(i, j) * (i == j ? 1 + damping : 1);
                                       }).shares;
    Values values = best.values;
    for (Count i = 0; i < std::ssize(values); ++i) values[i] -= shares[i];
    values[kDm] = std::clamp(values[kDm], setup_.dms.min, setup_.dms.max);
    values[kTail] = std::clamp(values[kTail], best.values[kTail] / 4, 1.0);
    values[kIndex] = std::clamp(values[kIndex], -kSteepestFitted, kSteepestFitted);
    for (Count i = kWidth; i < std::ssize(values); i += kOfGaussian) {
      values[i] = std::clamp(values[i], std::min(setup_.sharpest * narrowest(), start[i]), 0.5);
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

Fitted BandFitter::enriched(Fitted best) const {
  if (bands() > 1 && proposal(best)) best = fitted(sharpened(best));
  while (true) {
    Fitted tailed = with_tail(best);
    const std::optional<Values> values = proposal(best);
    Fitted more = values ? fitted(*values) : best;
    // A tail has one value to choose, and a Gaussian has a phase and a width.
    const double of_tail = surplus(tailed.normal.gain - best.normal.gain, kTailTrials);
    const double of_more = surplus(more.normal.gain - best.normal.gain, gaussian_trials());
    Fitted split = with_split(best);
    // A lopsided pulse has a tail, unless two parts are shown to be better than that.
    const double of_split = surplus(split.normal.gain - (of_tail > 0 ? tailed : best).normal.gain,
                                    kSplitTrials * static_cast<double>(gaussians_in(best.values))) +
                            std::max(of_tail, 0.0);
    const double most = std::max({of_tail, of_more, of_split});
    if (most > 0) {
      best = std::move(most == of_more ? more : most == of_tail ? tailed : split);
      continue;
    }
    for (const Fitted* own : {&tailed, &split}) {
      if (own->normal.gain > best.normal.gain)
        best.rivals.push_back({own->values, odds_of(*own, best)});
    }
    return setup_.splits ? pruned(std::move(best)) : best;
  }
}

Values BandFitter::sharpened(const Fitted& plain) const {
  constexpr Count kSteps = 24;  // each way, over three errors
  const double step = 3 * dm_error(plain) / kSteps;
  const std::vector<double> shape = fold_.pulse_shape(narrowest());
  std::pair<double, double> best{0, plain.values[kDm]};
  Values values = plain.values;
  for (Count i = -kSteps; i <= kSteps && std::isfinite(step); ++i) {
    const double dm = plain.values[kDm] + static_cast<double>(i) * step;
    if (dm < setup_.dms.min || dm > setup_.dms.max) continue;
    values[kDm] = dm;
    const Harmonics sum = matched_sum(plane_.rows, values);
    double power = 0;
    for (Count k = 0; k < std::ssize(shape); ++k)
      power += weights_[k] * std::norm(shape[k] * sum[k]);
    best = std::max(best, {power, dm});
  }
  values[kDm] = best.second;
  return values;
}

Harmonics BandFitter::matched_sum(std::span<const Harmonics> rows, const Values& values) const {
  Harmonics sum(weights_.size());
  for (Count f = 0; f < bands(); ++f) {
    if (!(setup_.levels[f] > 0)) continue;
    Harmonics factors = advance(values[kDm] * (plane_.places[f] - centre_), std::ssize(sum));
    const double weight = level_of(values, f) / plane_.shares[f];
    for (Complex& factor : factors) factor *= weight;
    add_products(rows[f], factors, sum);
  }
  return sum;
}

Fitted BandFitter::with_tail(const Fitted& plain) const {
  if (plain.values[kTail] > 0 || !is_shown(kTailShare * plain.normal.gain, kTailTrials))
    return plain;
  Values values = plain.values;
  values[kTail] = values[kWidth] / 3;
  for (Count first = kPhase; first < std::ssize(values); first += kOfGaussian) {
    values[first] -= 0.7 * values[kTail];
    values[first + 1] *= 0.6;
  }
  return fitted(values);
}

Fitted BandFitter::best_from(std::span<const Values> starts) const {
  std::vector<Fitted> fits(starts.size());
  in_parts(std::ssize(starts), [&](Count i) { fits[i] = fitted(starts[i]); });
  return std::ranges::max(fits, {}, [](const Fitted& own) { return own.normal.gain; });
}

Fitted BandFitter::with_split(const Fitted& fewer) const {
  if (!setup_.splits || gaussians_in(fewer.values) == kMostGaussians ||
      !is_shown(kSplitShare * fewer.normal.gain, kSplitTrials))
    return fewer;
  std::vector<Values> starts;
  for (Count first = kPhase; first < std::ssize(fewer.values); first += kOfGaussian) {
    Values values = fewer.values;
    const double width = values[first + 1];
    if (0.6 * width < setup_.sharpest * narrowest()) continue;
    values[first] -= 0.3 * width;
    values[first + 1] *= 0.6;
    values[first + 2] /= 2;
    values.insert(values.end(),
                  {values[first] + 0.6 * width, values[first + 1], values[first + 2]});
    starts.push_back(std::move(values));
  }
  return starts.empty() ? fewer : best_from(starts);
}

Fitted BandFitter::pruned(Fitted fit) const {
  while (gaussians_in(fit.values) > (fit.values[kTail] > 0 ? 1 : 2)) {
    std::vector<Values> starts;
    Values untailed = fit.values;
    untailed[kTail] = 0;
    for (Count first = kPhase; first < std::ssize(fit.values); first += kOfGaussian) {
      untailed[first] += 0.7 * fit.values[kTail];
      Values fewer = fit.values;
      fewer.erase(fewer.begin() + first, fewer.begin() + first + kOfGaussian);
      starts.push_back(std::move(fewer));
    }
    if (fit.values[kTail] > 0) starts.push_back(std::move(untailed));
    Fitted best = best_from(starts);
    const double odds = odds_of(fit, best);
    if (is_shown(fit.normal.gain - best.normal.gain, kTailTrials)) {
      fit.rivals.push_back({std::move(best.values), 1 / odds});
      break;
    }
    best.rivals.push_back({std::move(fit.values), odds});
    fit = std::move(best);
  }
  return fit;
}

std::optional<Values> BandFitter::proposal(const Fitted& fewer) const {
  if (gaussians_in(fewer.values) == kMostGaussians) return std::nullopt;
  const Harmonics profile = profile_of(fewer.values);
  std::vector<Harmonics> rows = plane_.rows;
  double power = 0;
  for (Count f = 0; f < bands(); ++f) {
    if (!(setup_.levels[f] > 0)) continue;
    const Harmonics response = response_of(fewer.values, f, std::ssize(profile));
    const double level = level_of(fewer.values, f);
    for (Count i = 0; i < std::ssize(profile); ++i)
      rows[f][i] -= level * product(profile[i], response[i]);
    power += level * level / plane_.shares[f];
  }
  const Harmonics left = matched_sum(rows, fewer.values);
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

double BandFitter::dm_error(const Fitted& fit) const {
  const Count last = std::ssize(fit.values) - 1;
  const double information = last_remainder(last + 1, [&](Count i, Count j) {
                               return fit.normal.at(last - i, last - j);
                             }).squares;
  const Harmonics profile = profile_of(fit.values);
  double squares = 0;
  double draws = -2;
  WeightedMean height;  // of the data, over the template, where the DM's leverage is
  for (Count f = 0; f < bands(); ++f) {
    if (!(setup_.levels[f] > 0)) continue;
    const Harmonics response = response_of(fit.values, f, std::ssize(profile));
    const double level = level_of(fit.values, f);
    double slope = 0;
    WeightedMean bend;
    for (Count i = 0; i < std::ssize(profile); ++i) {
      const Complex pulse = level * product(profile[i], response[i]);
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

}  // namespace pleat::refine
