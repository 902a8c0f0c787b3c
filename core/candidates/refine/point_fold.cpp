#include "candidates/refine/point_fold.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/medians.hpp"

namespace pleat::refine {
namespace {

using points::Template;

constexpr Count kShapeBins = 4096;
constexpr Bounds<Count> kShownBins{32, 512};
constexpr Count kGridPeriods = 16;  // each way

/// Up is what the user asked to see: brighter, or with --invert fainter.
double shown_sign(const Points& points, const SeriesHeader& header) {
  return points.are_magnitudes || header.inverted ? -1 : 1;
}

/// With its phase 0 at the start of the data.
Template from_start(Template model, const points::Window& window) {
  model.shift += points::phase_of(window.epoch(model.motion) * model.frequency);
  return model;
}

/// Each bin's mean, in units of the noise of a usual bin. An empty one takes its neighbours' line.
std::vector<float> means_of(const points::Fold& fold, double sign, bool fills) {
  const Count bins = std::ssize(fold.sums);
  const double usual =
      std::reduce(fold.weights.begin(), fold.weights.end()) / static_cast<double>(bins);
  std::vector<float> means(bins);
  std::vector<Count> filled;
  for (Count i = 0; i < bins; ++i) {
    if (!(fold.weights[i] > 1e-3 * usual)) continue;
    means[i] = static_cast<float>(sign * fold.sums[i] / fold.weights[i] * std::sqrt(usual));
    filled.push_back(i);
  }
  for (std::size_t i = 0; i < filled.size() && fills; ++i) {
    const Count from = filled[i];
    const Count to = i + 1 < filled.size() ? filled[i + 1] : filled[0] + bins;
    for (Count bin = from + 1; bin < to; ++bin) {
      means[bin % bins] = std::lerp(means[from], means[to % bins],
                                    static_cast<float>(bin - from) / static_cast<float>(to - from));
    }
  }
  return means;
}

void add_profiles(const points::Source& source, double sign, Count subints, Refinement& refined) {
  const Template& model = source.model;
  const points::Window& window = source.data->window();
  const Count bins = std::clamp<Count>(Count{1} << ceil_log2(std::llround(8 / model.width())),
                                       kShownBins.min, kShownBins.max);
  const points::StoredTerms stored = source.data->shown_terms(model);
  const double start = -window.epoch(model.motion);
  points::Fold fold(bins);
  for (Count i = 0; i < subints; ++i) {
    const auto edge = [&](Count own) {
      return start + window.duration() * static_cast<double>(own) / static_cast<double>(subints);
    };
    fold.fold(stored.terms().part({edge(i), edge(i + 1)}), model.frequency, start);
    std::ranges::copy(means_of(fold, sign, false), std::back_inserter(refined.time_phase));
  }
  fold.fold(stored.terms(), model.frequency, start);
  refined.profile = means_of(fold, sign, true);

  // The template, brought to the profile's level and size.
  std::vector<double> terms = from_start(model, window).profile(bins);
  terms.resize(2 * bins, 1);
  const std::vector<double> shown(refined.profile.begin(), refined.profile.end());
  const std::vector<double> fitted = least_squares(terms, shown, fold.weights).fitted;
  refined.model.assign(fitted.begin(), fitted.end());
}

/// How its gain is spread over the turns and the sub-integrations.
void add_shares(const points::Source& source, const Points& points, Count subints,
                Refinement& refined) {
  const std::vector<double> gains = source.data->gains(source.model);
  const points::Window& window = source.data->window();
  const std::vector<double> times = window.times(source.model.motion);
  const double epoch = window.epoch(source.model.motion);
  std::vector<double> by_part(subints);
  std::vector<double> by_turn;
  for (std::size_t i = 0, turn = 0; i < gains.size(); ++i) {
    const double place = points.times[i] / window.duration() * static_cast<double>(subints);
    by_part[std::clamp<Count>(static_cast<Count>(place), 0, subints - 1)] += gains[i];
    const auto own =
        static_cast<std::size_t>((times[i] + epoch) * source.model.frequency - refined.phase + 2.5);
    if (std::exchange(turn, own) != own) by_turn.push_back(0);
    by_turn.back() += gains[i];
  }
  const double total = std::max(std::reduce(gains.begin(), gains.end()), 1e-9);
  const auto snr_of = [&](double gain) {
    return refined.snr * std::sqrt(std::max(gain, 0.0) / total);
  };
  const auto without_best_two = [&](std::vector<double> parts) {
    std::ranges::sort(parts, std::greater());
    return parts.size() > 2 ? std::reduce(parts.begin() + 2, parts.end()) : 0;
  };
  for (const double gain : by_part) refined.subint_snrs.push_back(static_cast<float>(snr_of(gain)));
  refined.snr_other_times = snr_of(without_best_two(by_part));
  constexpr double kLeastRest = 0.02;  // of the gain; what the template misses gives that much
  const double rest = without_best_two(by_turn);
  refined.rests_on_lone_pulses =
      source.is_found() && (!is_shown(gain_of(snr_of(rest))) || rest < kLeastRest * total);
}

void add_period_grid(const points::Source& source, Refinement& refined) {
  const Template& model = source.model;
  const double step = 3 * model.width() / source.data->window().duration() / kGridPeriods;
  const points::Data data = source.data->coarse_for(model);
  const double best = std::max(data->gain_of_shape(model), 1e-9);
  for (Count i = kGridPeriods; i >= -kGridPeriods; --i) {
    Template moved = model;
    moved.frequency +=
        static_cast<double>(i) * std::min(step, model.frequency / (2 * kGridPeriods));
    refined.grid_period_offsets.push_back(
        static_cast<float>(1 / moved.frequency - 1 / model.frequency));
    refined.grid_snrs.push_back(static_cast<float>(
        refined.snr * std::sqrt(std::max(data->gain_of_shape(moved), 0.0) / best)));
  }
}

double depth_of(const MainPulse& pulse, const Points& points) {
  if (points.are_magnitudes) return 1 - std::pow(10, -0.4 * pulse.height);
  if (points.are_events()) return NAN;
  const double level = median_of(points.values);
  return level > -pulse.height / 2 ? -pulse.height / level : NAN;
}

}  // namespace

MainPulse main_pulse(const Template& model, const points::Window& window, const Points& points,
                     const SeriesHeader& header) {
  const std::vector<double> shape = from_start(model, window).profile(kShapeBins);
  const auto [low, high] = std::ranges::minmax_element(shape);
  const double usual = median_of(shape);
  // Eclipses stand out by themselves. Of a smooth curve, it is the top of what is shown.
  const bool is_up = model.pulses.empty() || model.pulses.front().width > 0.3
                         ? shown_sign(points, header) > 0
                         : *high - usual > usual - *low;
  const Count top = (is_up ? high : low) - shape.begin();
  const double height =
      model.pulses.empty() ? (is_up ? 1 : -1) * (*high - *low) : shape[top] - usual;
  const auto reach = [&](Count way) {
    Count bins = 1;
    while (bins < kShapeBins / 2 && std::abs(shape[(top + way * bins + kShapeBins) % kShapeBins] -
                                             shape[top]) < std::abs(height) / 2)
      ++bins;
    return static_cast<double>(bins) - 0.5;
  };
  const double before = reach(-1);
  const double after = reach(1);
  return {{points::phase_of((static_cast<double>(top) + 0.5 + (after - before) / 2) / kShapeBins),
           (before + after) / kShapeBins},
          height,
          is_up == points.are_magnitudes};
}

Refinement fold_points(const points::Source& source, const points::Freedom& freedom,
                       const Points& points, const SeriesHeader& header, Count subints) {
  const Template& model = source.model;
  const points::Window& window = source.data->window();
  const points::Fitter::Errors errors = points::Fitter(source.data, freedom).errors(model);
  const double wider = std::sqrt(source.variance);
  const double period = 1 / model.frequency;
  const MainPulse pulse = main_pulse(model, window, points, header);
  Refinement refined{.period = {period, wider * errors.frequency * period * period},
                     .dm = {0, NAN},
                     .accel = {model.motion.accel, wider * errors.accel},
                     .ducy = {pulse.place.width, NAN},
                     .phase = pulse.place.middle,
                     .snr = source.snr(model),
                     .log10_false_alarm = source.log_false_alarm / std::numbers::ln10,
                     .jerk = {model.motion.jerk, wider * errors.jerk}};
  if (const Orbit& orbit = model.motion.orbit; orbit.period > 0) {
    refined.orbit_period.value = orbit.period;
    refined.orbit_size.value = orbit.size;
    refined.orbit_phase.value = orbit.phase;
  }
  if (pulse.is_dip && (header.inverted || !model.pulses.empty())) {
    refined.depth = depth_of(pulse, points);
    refined.duration = pulse.place.width * period;
  }
  if (!source.rivals.empty()) {
    const double lead = (model.net_gain() - source.rivals.front().net_gain()) / source.variance;
    if (!is_shown(lead)) {
      refined.rival_period = 1 / source.rivals.front().frequency;
      refined.rival_odds = std::exp(std::max(lead, 0.0));
    }
  }
  add_profiles(source, shown_sign(points, header), subints, refined);
  add_shares(source, points, subints, refined);
  add_period_grid(source, refined);
  return refined;
}

}  // namespace pleat::refine
