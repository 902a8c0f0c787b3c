#include "search/detector.hpp"

namespace pleat {
namespace {

constexpr Count kOverviewPoints = 2048;  // for each range

/// The periodogram's envelope if the result has one, or else its samples of the noise floor.
std::vector<OverviewPoint> overview_of(const Plan& plan, const SeriesResult& result, double skew) {
  std::vector<OverviewPoint> points;
  for (Count range = 0; range < std::ssize(plan.ranges); ++range) {
    const RangePlan& part = plan.ranges[range];
    const PeriodogramAxes axes(plan, range);
    const Count widths = std::ssize(axes.widths());
    const auto sampled = plan.is_direct() ? std::span<const float>() : result.floor_samples[range];
    const NoiseFloor floor(part.floor, sampled, widths, plan.least_snrs(range, skew));
    const bool whole = !result.periodograms.empty();
    const std::span<const float> values = whole ? result.periodograms[range] : sampled;

    const Count rows = std::ssize(values) / widths;
    const Count count = std::min(rows, kOverviewPoints);
    const Count first_point = std::ssize(points);
    for (Count point = 0; point < count; ++point) {
      Count best = point * rows / count * widths;
      for (Count i = best; i < (point + 1) * rows / count * widths; ++i) {
        if (values[i] > values[best]) best = i;
      }
      const double period = axes.period(whole ? best / widths : part.floor.trials[best / widths]);
      const double threshold = std::max(plan.least_snr(range), floor.at(1 / period, best % widths));
      points.push_back({part.range.number, period, values[best], static_cast<float>(threshold)});
    }
    // The floor is sampled by rising frequency.
    if (!whole) std::reverse(points.begin() + first_point, points.end());
  }
  return points;
}

}  // namespace

void PeakDetector::take(const SearchedTrial& trial, TrialResult& result) {
  const Plan& plan = trial.plan;
  const Conditioned& series = trial.series;
  SeriesResult& found = trial.found;
  calibrate_peaks(found.peaks, series.exposure, series.scale.skew, plan);
  result.condition = series.condition;
  result.found_lines = series.lines;
  for (const Peak& peak : found.peaks)
    result.peaks.emplace_back(peak).range = plan.ranges[peak.range].range.number;
  for (const Hit& hit : found.hits)
    result.hits.emplace_back(hit).range = plan.ranges[hit.range].range.number;

  const std::scoped_lock lock(mutex_);
  if (!best_ || result.standing() < *best_) {
    best_ = result.standing();
    result.overview = overview_of(plan, found, series.scale.skew);
    result.noise = series.noise;
  }
  std::ranges::move(found.periodograms, std::back_inserter(result.periodograms));
}

}  // namespace pleat
