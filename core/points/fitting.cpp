#include "points/fitting.hpp"

#include <algorithm>
#include <functional>

#include "base/maths/likelihood.hpp"
#include "timing/source_clock.hpp"

namespace pleat::points {
namespace {

constexpr std::size_t kMostPulses = 4;
constexpr Count kPointsForParameter = 3;
constexpr Bounds<double> kPulseWidths{3.0 / 1024, 0.5};
constexpr Bounds<double> kPulseEdges{0.05, 2};
/// Turns. Several harmonics are not tried against a pulse that is narrower.
constexpr double kNarrowestSmooth = 0.06;

Count bins_for(double width) {
  return static_cast<Count>(std::clamp(8 / width, 64.0, 1024.0));
}

}  // namespace

/// One number of a template.
struct Fitter::Axis {
  /// By so many steps. One moves the template by about a tenth of its width.
  std::function<void(Template&, double)> move;
  double step = 0;  // of a frequency or a motion
  double size = 1;  // of the next move, in steps
};

double evidence_of(const Template& model, const Window& window) {
  return model.net_gain() - cost_of(model.frequency * window.duration());
}

bool Fitter::is_better(const Template& model, const Template& other) const {
  const auto standing = [&](const Template& own) {
    const bool is_determined =
        data_->are_events() ||
        kPointsForParameter * own.parameters() <= std::max(data_->size(), kFewestPoints + 1);
    return std::pair(is_determined, evidence(own));
  };
  return standing(model) > standing(other);
}

Template Fitter::rough(const Nominee& nominee) const {
  Template best = with_pulse({nominee.frequency, nominee.motion}, 2 * nominee.bins);
  for (const Count harmonics : {1, 3}) {
    Template smooth{nominee.frequency, nominee.motion, harmonics};
    data_->fit(smooth);
    if (is_better(smooth, best)) best = smooth;
    if (smooth.gain < kMargin || best.width() < kNarrowestSmooth) break;
  }
  return best;
}

Template Fitter::with_pulse(Template model, Count bins) const {
  if (!terms_ || terms_->first != model.motion)
    terms_.emplace(model.motion, std::move(data_->terms(model.motion).back()));
  const StoredTerms left =
      model.terms() > 0 ? data_->without(model)->terms(model.motion).back() : StoredTerms();
  const Boxcar boxcar = best_boxcar(Fold((model.terms() > 0 ? left : terms_->second).terms(),
                                         model.frequency, round_up(bins, kBinsAtOnce)),
                                    {freedom_.sign, data_->are_events()});
  constexpr double kFirstEdge = 0.7;
  model.pulses.push_back({boxcar.middle - model.shift,
                          std::clamp(boxcar.width, kPulseWidths.min, kPulseWidths.max),
                          kFirstEdge});
  data_->fit(model);
  return model;
}

// Alternate turns that differ a little leave every other harmonic nearly empty.
Template Fitter::with_harmonics(Template model) const {
  constexpr Count kMostInVain = 2;
  Template best = model;
  best.harmonics = 1;
  data_->fit(best);
  const Count least = model.harmonics;
  for (model.harmonics = 2; model.harmonics <= kMostHarmonics &&
                            model.harmonics <= std::max(least, best.harmonics + kMostInVain);
       ++model.harmonics) {
    data_->fit(model);
    if (is_better(model, best)) best = model;
  }
  return best;
}

std::vector<Fitter::Axis> Fitter::axes_of(const Template& model) const {
  const double duration = data_->window().duration();
  const double turns = model.width() / 4;  // from end to end
  std::vector<Axis> axes;
  const auto add = [&](double step, const auto& member) {
    axes.push_back({[=](Template& own, double steps) { member(own) += steps * step; }, step});
  };
  if (freedom_.frequency) {
    axes.push_back({[step = turns / duration](Template& own, double steps) {
                      own.frequency = std::max(own.frequency + steps * step, own.frequency / 2);
                    },
                    turns / duration});
  }
  if (freedom_.accel) {
    add(accel_for_offset(turns / model.frequency, duration),
        [](Template& own) -> double& { return own.motion.accel; });
  }
  if (freedom_.jerk) {
    add(jerk_for_offset(turns / model.frequency, duration),
        [](Template& own) -> double& { return own.motion.jerk; });
  }
  for (std::size_t i = 0; i < model.pulses.size(); ++i) {
    const auto scale = [&](double Pulse::*member, Bounds<double> limits, double step) {
      axes.push_back({[=](Template& own, double steps) {
        double& value = own.pulses[i].*member;
        value = std::clamp(value * std::exp(steps * step), limits.min, limits.max);
      }});
    };
    axes.push_back({[i](Template& own, double steps) {
      own.pulses[i].phase += steps * own.pulses[i].width / 10;
    }});
    scale(&Pulse::width, kPulseWidths, 0.2);
    scale(&Pulse::edge, kPulseEdges, 0.4);
  }
  return axes;
}

// Along one axis after another, to the top of a parabola through three points.
Template Fitter::climb(Template model, std::vector<Axis> axes) const {
  constexpr int kMostSweeps = 12;
  constexpr double kSettled = 0.2;    // gain
  constexpr double kLongestMove = 3;  // in sizes
  constexpr Bounds<double> kSizes{1e-3, 2};
  for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
    const double before = model.net_gain();
    for (Axis& axis : axes) {
      const Template start = model;
      const auto gain_at = [&](double sizes) {
        Template moved = start;
        axis.move(moved, sizes * axis.size);
        data_->fit(moved);
        const double gain = moved.net_gain() - start.net_gain();
        if (moved.net_gain() > model.net_gain()) model = std::move(moved);
        return gain;
      };
      const double ahead = gain_at(1);
      const double behind = gain_at(-1);
      const double bend = -(ahead + behind);
      const double top =
          std::clamp((ahead - behind) / (2 * std::max(bend, 1e-9)), -kLongestMove, kLongestMove);
      if (std::abs(top * (ahead - behind)) / 4 > kSettled / 10) gain_at(top);
      // A bright source's peak is a parabola only near its top.
      if (bend > 2 * kMargin || std::abs(top) > 1)
        axis.size =
            std::clamp(axis.size * std::clamp(std::abs(top), 0.25, 2.0), kSizes.min, kSizes.max);
    }
    if (!(model.net_gain() - before > kSettled)) break;
  }
  return model;
}

Template Fitter::climbed(const Template& model) const {
  return climb(model, axes_of(model));
}

Template Fitter::in_coarse(Template model,
                           Template (Fitter::*improve)(const Template&) const) const {
  data_->fit(model);
  const Fitter coarse(data_->coarse_for(model), freedom_);
  if (coarse.data_ == data_) return (this->*improve)(model);
  Template moved = model;
  coarse.data_->fit(moved);
  moved = (coarse.*improve)(moved);
  data_->fit(moved);
  return evidence(moved) > evidence(model) ? moved : model;
}

Template Fitter::enriched(const Template& start) const {
  Template best = climbed(start);
  const bool is_smooth = best.harmonics > 0;
  Template pulsed =
      is_smooth ? climbed(with_pulse({best.frequency, best.motion}, bins_for(best.width()))) : best;
  if (is_smooth || best.width() > kNarrowestSmooth) {
    Template smooth = with_harmonics({best.frequency, best.motion, is_smooth ? best.harmonics : 4});
    // A better frequency may show more harmonics.
    for (Count had = best.harmonics; smooth.harmonics != had && smooth.gain > best.gain / 2;) {
      had = smooth.harmonics;
      const Template next = climbed(smooth);
      smooth = with_harmonics(next);
      if (smooth.harmonics <= had) smooth = next;
    }
    if (is_better(smooth, best)) best = smooth;
  }
  if (Template twice = pulsed; !std::exchange(twice.has_secondary, true)) {
    data_->fit(twice);
    if (is_better(twice, pulsed)) pulsed = climbed(twice);
  }
  while (pulsed.pulses.size() < kMostPulses) {
    Template more = with_pulse(pulsed, bins_for(pulsed.width()));
    // Polishing may double what it adds. A third pulse is no match for harmonics that beat two.
    const bool may_pay = more.gain - pulsed.gain > (more.cost() - pulsed.cost()) / 2;
    if (!may_pay || (pulsed.pulses.size() > 1 && is_better(best, more))) break;
    more = climbed(more);
    if (!is_better(more, pulsed)) break;
    pulsed = std::move(more);
  }
  if (is_better(pulsed, best)) best = std::move(pulsed);
  // Eclipses often come with a smooth swing.
  for (Template both = best; !best.pulses.empty() && both.harmonics < best.harmonics + 2 &&
                             both.harmonics < kMostHarmonics / 2;) {
    ++both.harmonics;
    data_->fit(both);
    if (is_better(both, best)) best = both = climbed(both);
  }
  return best;
}

Template Fitter::slowed(Template model, Count times) const {
  const auto factor = static_cast<double>(times);
  model.frequency /= factor;
  model.shift /= factor;
  model.harmonics = std::min(model.harmonics * times, kMostHarmonics);
  model.has_secondary = !model.pulses.empty() && times == 2;
  model.pulses.resize(std::min<std::size_t>(model.pulses.size(), 1));
  for (Pulse& pulse : model.pulses)
    pulse = {pulse.phase / factor, pulse.width / factor, pulse.edge};
  for (Count i = 1; i < times && !model.pulses.empty() && !model.has_secondary; ++i) {
    model.pulses.push_back(model.pulses.back());
    model.pulses.back().phase += 1 / factor;
  }
  data_->fit(model);
  return model;
}

// From how the gain falls when all else is fitted again. The step is made to suit that fall.
Fitter::Errors Fitter::errors(Template model) const {
  const Fitter coarse(data_->coarse_for(model), freedom_);
  coarse.data_->fit(model);
  const std::vector<Axis> axes = axes_of(model);
  model = coarse.climbed(model);
  std::size_t index = 0;
  const auto next_error = [&] {
    const Axis& axis = axes[index];
    std::vector<Axis> others = axes;
    others.erase(others.begin() + static_cast<Count>(index++));
    constexpr double kFall = 4;  // gain; the points' own raggedness is far less
    double steps = 4 * std::sqrt(kFall / std::max(model.gain, kFall));
    double error = NAN;
    for (int round = 0; round < 4; ++round) {
      double fall = 0;
      for (const double side : {-1.0, 1.0}) {
        Template moved = model;
        axis.move(moved, side * steps);
        coarse.data_->fit(moved);
        fall += (model.gain - coarse.climb(std::move(moved), others).gain) / 2;
      }
      fall = std::max(fall, kFall / 32);
      error = steps * axis.step / std::sqrt(2 * fall);
      if (fall > kFall / 3 && fall < 3 * kFall) break;
      steps *= std::sqrt(kFall / fall);
    }
    return error;
  };
  Errors errors;
  if (freedom_.frequency) errors.frequency = next_error();
  if (freedom_.accel) errors.accel = next_error();
  if (freedom_.jerk) errors.jerk = next_error();
  return errors;
}

}  // namespace pleat::points
