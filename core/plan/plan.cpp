#include "plan/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "plan/skew.hpp"

namespace pleat {
namespace {

void require_foldable_length(const Range& range, const Settings& settings, const Shape& shape) {
  const double factor =
      range.method == Method::direct
          ? static_cast<double>(settings.direct.downsample)
          : range.period.min / (shape.tsamp * static_cast<double>(range.bins.min));
  const double samples = static_cast<double>(shape.samples) / (range.native ? 1 : factor);
  if (samples > kMaxFoldedSamples) {
    throw LimitError(
        "folding at {:g} s takes {:.0f} samples, over the limit of {}; search longer periods, with "
        "fewer bins, or a shorter series",
        range.period.min, samples, kMaxFoldedSamples);
  }
}

/// Of the ranges that go together with this one.
SpectrumShape spectrum_for(std::span<const Range> ranges, const Range& range, const Shape& shape) {
  std::vector<Range> sharing;
  std::ranges::copy_if(ranges, std::back_inserter(sharing),
                       [&](const Range& other) { return go_together(range, other); });
  const SpectrumShape spectrum = make_spectrum_shape(sharing, shape);
  if (spectrum.size > kMostSpectrumSize) {
    throw LimitError(
        "folding at {:g} s takes a spectrum of {} samples, over the limit of {}; search longer "
        "periods, with fewer bins, or a shorter series",
        sharing.front().period.min, spectrum.size, kMostSpectrumSize);
  }
  return spectrum;
}

}  // namespace

std::vector<double> Plan::least_snrs(Count range, double skew) const {
  const RangePlan& part = ranges[range];
  const Count bins = part.is_fourier() ? part.fourier.lattice_bins() : part.range.bins.min;
  std::vector<double> snrs;
  for (const Count width : part.widths()) {
    const double duty = static_cast<double>(width) / static_cast<double>(bins);
    snrs.push_back(snr_as_rare_as(least_snr(range), boxcar_skew(skew, duty)));
  }
  return snrs;
}

Count Plan::trials() const {
  Count trials = 0;
  for (const RangePlan& range : ranges) trials += range.trials();
  return trials;
}

Count Plan::work() const {
  Count work = 0;
  for (const RangePlan& range : ranges)
    work += range.ffa.folded_bins() + range.fourier.folded_bins() + range.direct.additions +
            range.points.count * range.points.bins;
  return work;
}

Plan make_plan(const Settings& settings, const Shape& shape, const std::vector<Range>& ranges) {
  Plan plan{.settings = {settings.score, settings.threshold, settings.direct},
            .machine = settings.machine,
            .shape = shape};
  for (Range range : ranges) {
    if (range.method == Method::points) {
      plan.ranges.push_back({.range = range, .points = make_point_trials(range, shape.duration())});
      continue;
    }
    range.period.max = std::min(range.period.max, shape.duration() / 2);
    if (range.period.min >= range.period.max) continue;
    RangePlan part{.range = range, .detrend = make_detrend(range.detrend_width, shape)};
    if (!part.is_fourier()) require_foldable_length(range, settings, shape);
    if (range.method == Method::direct) {
      plan.ranges.emplace_back(part).direct = make_direct_trials(range, shape, settings.direct);
      continue;
    }
    if (part.is_fourier()) {
      part.fourier =
          make_fourier_trials(range, spectrum_for(ranges, range, shape), settings.threshold);
    } else {
      part.ffa = make_ffa_trials(range, shape, settings.score);
      if (part.ffa.count == 0) continue;
    }
    const auto period_of = [&](Count row) {
      return part.is_fourier() ? part.fourier.period(row) : part.ffa.period(row);
    };
    part.floor =
        make_floor_plan(part.trials(), period_of, shape.duration(), settings.threshold.floor_sigma);
    plan.ranges.push_back(std::move(part));
  }
  return plan;
}

Plan make_plan(const Settings& settings, const Shape& shape) {
  std::vector<std::string> warnings;
  Plan plan = make_plan(settings, shape, resolve_ranges(settings, shape, warnings));
  plan.warnings = std::move(warnings);
  for (Count i = 0; i < std::ssize(plan.ranges); ++i) plan.ranges[i].range.number = i;
  if (plan.ranges.empty()) {
    throw InputError("no trial period fits twice into {} samples", shape.samples);
  }
  return plan;
}

PeriodogramAxes::PeriodogramAxes(const Plan& plan, Count range)
    : range_(plan.ranges[range]),
      direct_(plan.is_direct()),
      rows_(range_.trials()),
      widths_(range_.widths()) {
  if (!direct_) return;
  // Trials span one octave at most, so their halvings differ by one at most.
  const DirectTrials& list = range_.direct;
  most_halvings_ = list.ladders.back().halvings;
  absent_ = std::partition_point(list.trials.begin(), list.trials.end(),
                                 [&](const DirectTrial& trial) {
                                   return list.ladders[trial.ladder].halvings < most_halvings_;
                                 }) -
            list.trials.begin();
  rows_ = std::ssize(list.trials) * (most_halvings_ + 1) - absent_;
  for (Count width = 1; list.ladders.back().bins / width >= 2; width *= 2) widths_.push_back(width);
}

double PeriodogramAxes::period(Count row) const {
  if (range_.is_fourier()) return range_.fourier.period(row);
  if (range_.points.count > 0) return 1 / range_.points.frequency(row);
  if (!direct_) return range_.ffa.period(row);
  const auto [trial, halvings] = trial_and_halvings(row);
  return range_.direct.period(trial, halvings);
}

Count PeriodogramAxes::bins(Count row) const {
  if (range_.is_fourier()) return range_.fourier.lattice_bins();
  if (range_.points.count > 0) return range_.points.bins;
  if (!direct_) return range_.ffa.transform_of(row).bins;
  const auto [trial, halvings] = trial_and_halvings(row);
  return range_.direct.ladder_of(trial).bins >> halvings;
}

std::vector<double> PeriodogramAxes::periods() const {
  std::vector<double> all(rows_);
  for (Count row = 0; row < rows_; ++row) all[row] = period(row);
  return all;
}

std::vector<Count> PeriodogramAxes::bins() const {
  std::vector<Count> all(rows_);
  for (Count row = 0; row < rows_; ++row) all[row] = bins(row);
  return all;
}

Count PeriodogramAxes::row_of(Count trial, Count halvings) const {
  return (most_halvings_ - halvings) * std::ssize(range_.direct.trials) + trial - absent_;
}

std::pair<Count, Count> PeriodogramAxes::trial_and_halvings(Count row) const {
  const Count trials = std::ssize(range_.direct.trials);
  return {(row + absent_) % trials, most_halvings_ - (row + absent_) / trials};
}

}  // namespace pleat
