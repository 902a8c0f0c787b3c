#include "candidates/refine/aligned_fold.hpp"

#include <array>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "base/parallel.hpp"

namespace pleat::refine {
namespace {

/// A pulse this far above the noise, its own variations counted as noise, is no chance effect.
constexpr double kCertainSnr = 10;
constexpr Count kHarmonicsToHide = 16;  // with fewer, no phase is free of the pulse
constexpr int kHidingRounds = 4;
constexpr double kBroadDucy = 0.125;
constexpr double kVaryingPower = 1.25;  // on the pulse, over that away from it

double boxcar_response(double turns) {
  return turns == 0 ? 1 : std::sin(std::numbers::pi * turns) / (std::numbers::pi * turns);
}

/// Scales the values to add up to 1, and returns what they added up to.
double make_shares(std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  if (sum > 0) {
    for (double& value : values) value /= sum;
  }
  return sum;
}

}  // namespace

Harmonics Plane::total() const {
  Harmonics sum(rows.front().size());
  for (const Harmonics& row : rows) std::ranges::transform(sum, row, sum.begin(), std::plus());
  return sum;
}

AlignedFold::AlignedFold(Cube& cube, Freedom freedom, Level level)
    : cube_(&cube),
      axes_(cube.plan.guess.motion, freedom, cube.plan.shape.duration()),
      transformer_(cube.plan.bins),
      subband_shares_(cube.subbands.size()) {
  const FoldPlan& plan = cube.plan;
  remove_baseline(cube, level);
  // The transforms are in single precision, whatever the data's unit.
  std::vector<double> sizes(cube.subbands.size(), std::numeric_limits<double>::min());
  in_parts(std::ssize(sizes), [&](Count f) {
    double size = sizes[f];
    for (Count s = 0; s < plan.subints(); ++s) {
      for (const double sum : cube.row(s, f)) size = std::max(size, std::abs(sum));
    }
    sizes[f] = size;
  });
  scale_ = 1 / std::ranges::max(sizes);

  profiles_.resize(cube.subbands.size());
  in_parts(std::ssize(profiles_), [&](Count f) {
    profiles_[f].reserve(plan.subints() * plan.harmonics);
    double power = 0;
    for (Count s = 0; s < plan.subints(); ++s) {
      for (double& sum : cube.row(s, f)) sum *= scale_;
      const Harmonics row = transformer_.to_harmonics(cube.row(s, f), plan.harmonics);
      profiles_[f].insert(profiles_[f].end(), row.begin(), row.end());
      // The upper harmonics hold little of the pulse or of red noise.
      for (Count i = plan.harmonics / 2; i < plan.harmonics; ++i) power += std::norm(row[i]);
    }
    subband_shares_[f] = power;
  });
  make_shares(subband_shares_);
  for (Count k = 1; k <= plan.harmonics; ++k) {
    blur_.push_back(
        boxcar_response(static_cast<double>(k) / static_cast<double>(plan.bins)) *
        boxcar_response(static_cast<double>(k) * plan.coadd_seconds() / plan.guess.period));
  }
}

AlignedFold::AlignedFold(const AlignedFold& other, const Cube& outline)
    : cube_(&outline),
      axes_(other.axes_),
      transformer_(other.transformer_),
      blur_(other.blur_),
      unit_(other.unit_) {}

const std::complex<float>* AlignedFold::profile(Count subint, Count subband) const {
  return &profiles_[subband][subint * cube_->plan.harmonics];
}

double AlignedFold::subband_shift(const PulseModel& model, Count subband) const {
  const Subband& band = cube_->subbands[subband];
  return (band.lag + model.dm * band.delay_per_dm) / cube_->plan.guess.period;
}

double AlignedFold::subint_shift(const PulseModel& model, double u) const {
  return model.drift * u + axes_.delay(model.bends, u) / cube_->plan.guess.period;
}

double AlignedFold::turns_at(const PulseModel& model, double time) const {
  const FoldPlan& plan = cube_->plan;
  return plan.turns_at(time) - subint_shift(model, time / plan.shape.duration()) -
         0.5 / static_cast<double>(plan.bins);
}

double AlignedFold::time_of(const PulseModel& model, double phase, double near) const {
  return time_of_whole_turn([&](double time) { return turns_at(model, time) - phase; }, near,
                            cube_->plan.guess.period);
}

std::vector<double> AlignedFold::pulse_shape(double ducy) const {
  std::vector<double> shape = gaussian_harmonics(ducy, std::ssize(blur_));
  std::ranges::transform(shape, blur_, shape.begin(), std::multiplies());
  return shape;
}

void AlignedFold::sum_subbands(const PulseModel& model) {
  const FoldPlan& plan = cube_->plan;
  summed_dm_ = model.dm;
  std::vector<Harmonics> factors(cube_->subbands.size());
  for (Count f = 0; f < std::ssize(factors); ++f)
    factors[f] = advance(subband_shift(model, f), plan.harmonics);
  summed_.resize(plan.subints());
  in_parts(plan.subints(), [&](Count s) {
    summed_[s].assign(plan.harmonics, 0);
    for (Count f = 0; f < std::ssize(factors); ++f)
      add_products(profile(s, f), factors[f], summed_[s]);
  });
}

Plane AlignedFold::by_time(const PulseModel& model) {
  const FoldPlan& plan = cube_->plan;
  const std::vector<double> shape = pulse_shape(model.ducy);

  const std::vector<double> zeros(plan.subints());
  Plane plane{std::vector<Harmonics>(plan.subints()), zeros, zeros, zeros};
  in_parts(plan.subints(), [&](Count s) {
    const double middle = static_cast<double>(plan.starts[s] + plan.starts[s + 1]) / 2 *
                          plan.coadd_seconds() / plan.shape.duration();
    const auto counts = std::span(cube_->counts).subspan(s * plan.bins, plan.bins);
    const double count = std::max(1.0, std::accumulate(counts.begin(), counts.end(), 0.0));
    const auto pulse_at = [&](double u) {
      Harmonics harmonics = advance(-model.match.phase - subint_shift(model, u), std::ssize(shape));
      std::ranges::transform(harmonics, shape, harmonics.begin(), std::multiplies());
      return transformer_.to_bins(harmonics);
    };

    double power = 0;
    double counted_power = 0;
    double timed_power = 0;
    std::vector<double> pulse = pulse_at(middle);
    for (Count b = 0; b < plan.bins; ++b) {
      power += pulse[b] * pulse[b];
      counted_power += pulse[b] * pulse[b] * counts[b];
      timed_power += pulse[b] * pulse[b] * cube_->times[s * plan.bins + b];
    }
    const double at_pulse = counted_power / power;
    plane.shares[s] = at_pulse;
    plane.fills[s] = count;
    plane.places[s] = at_pulse > 0 ? timed_power / counted_power / plan.shape.duration() : middle;

    pulse = pulse_at(plane.places[s]);
    const double mean = std::inner_product(pulse.begin(), pulse.end(), counts.begin(), 0.0) / count;
    for (Count b = 0; b < plan.bins; ++b) {
      pulse[b] = at_pulse * pulse[b] - counts[b] * (pulse[b] - mean);
    }
    plane.rows[s] = transformer_.to_harmonics(pulse, plan.harmonics);
  });
  const double at_pulse = make_shares(plane.shares);
  make_shares(plane.fills);
  unit_ = scale_ * at_pulse * static_cast<double>(plan.bins);
  count_at_pulse_ = at_pulse * static_cast<double>(plan.bins) /
                    std::accumulate(cube_->counts.begin(), cube_->counts.end(), 0.0);

  if (summed_dm_ != model.dm) sum_subbands(model);
  subint_shifts_.clear();
  for (Count s = 0; s < plan.subints(); ++s) {
    for (Count i = 0; i < plan.harmonics; ++i) {
      plane.rows[s][i] = summed_[s][i] + model.match.amplitude / at_pulse * plane.rows[s][i];
    }
    subint_shifts_.push_back(subint_shift(model, plane.places[s]));
    move_earlier(plane.rows[s], subint_shifts_[s]);
  }
  return plane;
}

Plane AlignedFold::by_frequency(const PulseModel& model) const {
  const FoldPlan& plan = cube_->plan;
  Plane plane{.rows = {cube_->subbands.size(), Harmonics(plan.harmonics)},
              .shares = subband_shares_};
  std::vector<Harmonics> factors(plan.subints());
  for (Count s = 0; s < plan.subints(); ++s)
    factors[s] = advance(subint_shifts_[s], plan.harmonics);
  in_parts(std::ssize(plane.rows), [&](Count f) {
    for (Count s = 0; s < plan.subints(); ++s)
      add_products(profile(s, f), factors[s], plane.rows[f]);
    move_earlier(plane.rows[f], subband_shift(model, f));
  });
  for (const Subband& band : cube_->subbands)
    plane.places.push_back(band.delay_per_dm / plan.guess.period);
  return plane;
}

std::vector<std::vector<Harmonics>> AlignedFold::in_runs(const PulseModel& model, Count times,
                                                         Count bands, Count harmonics) const {
  const Count subints = cube_->plan.subints();
  const Count subbands = std::ssize(cube_->subbands);
  times = std::min(times, subints);
  bands = std::min(bands, subbands);
  std::vector<Harmonics> band_factors(subbands);
  for (Count f = 0; f < subbands; ++f)
    band_factors[f] = advance(subband_shift(model, f), harmonics);

  std::vector runs(times, std::vector(bands, Harmonics(harmonics)));
  Harmonics part(harmonics);
  for (Count t = 0; t < times; ++t) {
    for (Count s = t * subints / times; s < (t + 1) * subints / times; ++s) {
      const Harmonics factors = advance(subint_shifts_[s], harmonics);
      for (Count b = 0; b < bands; ++b) {
        std::ranges::fill(part, 0);
        for (Count f = b * subbands / bands; f < (b + 1) * subbands / bands; ++f)
          add_products(profile(s, f), band_factors[f], part);
        add_products(part, factors, runs[t][b]);
      }
    }
  }
  return runs;
}

double AlignedFold::hide_varying_pulse(std::vector<Harmonics>& residuals, const Harmonics& total,
                                       const PulseModel& model) {
  const Count bins = cube_->plan.bins;
  const auto size = static_cast<double>(bins);
  const double blurred = std::max(model.ducy, 1 / static_cast<double>(cube_->plan.harmonics));
  const auto profiles_of = [&](const std::vector<double>& shape) {
    std::vector<std::vector<double>> all;
    for (const Harmonics& residual : residuals) {
      Harmonics smooth(shape.size());
      std::ranges::transform(shape, residual, smooth.begin(), std::multiplies());
      all.push_back(transformer_.to_bins(smooth));
    }
    return all;
  };

  std::vector<bool> is_hidden(bins);
  const auto hide = [&](double middle, double half) {
    const Count first = std::llround(middle + size - half);
    for (Count b = first; b < first + std::llround(2 * half); ++b) is_hidden[b % bins] = true;
  };
  // Takes each profile's level off it, and returns the power in each bin.
  const auto level = [&](std::vector<std::vector<double>>& profiles) {
    const auto shown = static_cast<double>(std::ranges::count(is_hidden, false));
    std::vector<double> powers(bins);
    for (std::vector<double>& profile : profiles) {
      double sum = 0;
      for (Count b = 0; b < bins; ++b) sum += is_hidden[b] ? 0 : profile[b];
      for (Count b = 0; b < bins; ++b) powers[b] += std::pow(profile[b] -= sum / shown, 2);
    }
    return powers;
  };
  hide(model.match.phase * size, std::min(2 * blurred, 0.25) * size);
  const auto excess = [&](const std::vector<double>& powers) {
    std::array<WeightedMean, 2> means;
    for (Count b = 0; b < bins; ++b) means.at(is_hidden[b] ? 1 : 0).add(powers[b]);
    return means[1].mean() / means[0].mean();
  };
  std::vector<std::vector<double>> profiles = profiles_of(std::vector<double>(total.size(), 1));
  std::vector<double> powers = level(profiles);
  if (excess(powers) < kVaryingPower) {
    // Among finer detail than its own, a variation that doubles its noise hardly shows.
    std::vector<std::vector<double>> smooth = profiles_of(pulse_shape(blurred));
    const double draws = 2 * static_cast<double>(smooth.size());
    if (!is_shown(gain_of_variance(excess(level(smooth)), draws))) return 1;
  }

  // Its wings and its other parts vary too. Hiding the strongest bares the next.
  const std::vector<double> mean = transformer_.to_bins(total);
  const double floor = median_of(mean);
  for (int round = 0; round < kHidingRounds; ++round, powers = level(profiles)) {
    std::vector<double> shown;
    for (Count b = 0; b < bins; ++b) {
      if (!is_hidden[b]) shown.push_back(powers[b]);
    }
    const double usual = median_of(std::move(shown));
    const std::vector<bool> before = is_hidden;
    for (Count b = 0; b < bins; ++b) {
      const double gain = gain_of_variance(powers[b] / usual, static_cast<double>(profiles.size()));
      if (!before[b] && is_shown(gain, size) &&
          is_shown(gain_of((mean[b] - floor) / std::sqrt(powers[b]))))
        hide(static_cast<double>(b) + 0.5, blurred * size / 2);
    }
    if (4 * std::ranges::count(is_hidden, false) < bins) is_hidden = before;
    if (is_hidden == before) break;
  }
  for (std::size_t r = 0; r < profiles.size(); ++r) {
    for (Count b = 0; b < bins; ++b) profiles[r][b] = is_hidden[b] ? 0 : profiles[r][b];
    residuals[r] = transformer_.to_harmonics(profiles[r], std::ssize(residuals[r]));
  }
  return static_cast<double>(std::ranges::count(is_hidden, false)) / size;
}

NoiseSpectrum AlignedFold::measure_noise(const Plane& plane, const PulseModel& model,
                                         std::span<const Bounds<double>> lines) {
  const Harmonics total = plane.total();
  std::vector<Harmonics> residuals = plane.rows;
  double overlap = 0;  // the share of the noise that went with the mean profile
  for (Count s = 0; s < std::ssize(residuals); ++s) {
    overlap += plane.shares[s] * plane.shares[s];
    for (Count i = 0; i < std::ssize(total); ++i) residuals[s][i] -= plane.shares[s] * total[i];
  }
  std::vector<double> powers(total.size());
  if (!(overlap < 0.99)) return smooth_noise(powers, 0);
  // Counts are noisier where there are more. Under a broad pulse, that is most of the noise there
  // is.
  const bool is_shot_noise = cube_->skew > 0 && model.ducy > kBroadDucy;
  const bool is_certain =
      std::max(model.match.snr, cube_->plan.guess.snr) > kCertainSnr && !is_shot_noise;
  const bool may_hide = is_certain && std::ssize(total) >= kHarmonicsToHide;
  const double shown = may_hide ? hide_varying_pulse(residuals, total, model) : 1;

  for (Count i = 0; i < std::ssize(powers); ++i) {
    // A pulse whose height varies adds nothing at right angles to its own harmonic. Nor does
    // the noise, if the last one lies at the Nyquist frequency.
    double across = 0;
    for (const Harmonics& residual : residuals) {
      powers[i] += std::norm(residual[i]);
      across += std::pow((residual[i] * std::conj(total[i])).imag(), 2) / std::norm(total[i]);
    }
    if (is_certain && !may_hide && i + 1 < std::ssize(powers) &&
        is_shown(gain_of_variance(powers[i] / across - 1, (1 / overlap - 1) / 2),
                 static_cast<double>(powers.size())))
      powers[i] = 2 * across;
    powers[i] *= count_at_pulse_ / (shown * (1 - overlap));
    const double frequency = static_cast<double>(i + 1) / cube_->plan.guess.period;
    const auto line = std::ranges::lower_bound(lines, frequency, {}, &Bounds<double>::max);
    if (line != lines.end() && line->min <= frequency) powers[i] = 0;
  }
  NoiseSpectrum noise = smooth_noise(std::move(powers), shown * (1 / overlap - 1));
  // At the Nyquist frequency a harmonic is its own alias, and all its noise lies along the pulse.
  const FoldPlan& plan = cube_->plan;
  const double from_alias =
      1 / plan.coadd_seconds() - 2 * static_cast<double>(plan.harmonics) / plan.guess.period;
  noise.weights.back() /= 1 + std::abs(boxcar_response(from_alias * plan.shape.duration()));
  return noise;
}

}  // namespace pleat::refine
