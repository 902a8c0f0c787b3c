#include "candidates/refine/point_toas.hpp"

#include <algorithm>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/moments.hpp"
#include "candidates/refine/standard.hpp"
#include "timing/source_clock.hpp"

namespace pleat::refine {
namespace {

constexpr Count kTimedBins = 2048;

double recorded_turns(const Refinement& refined, const SeriesHeader& header, double time) {
  return source_time(refined.motion(), header.clock ? header.clock(time) : time,
                     header.shape.duration()) /
         refined.period.value;
}

/// With its peak at the first value, for two turns. Straight lines join the standard's values.
std::vector<double> twice_from_peak(std::span<const double> standard) {
  const Count size = std::ssize(standard);
  const double peak = peak_of(standard);
  std::vector<double> values(2 * kTimedBins);
  for (Count i = 0; i < std::ssize(values); ++i) {
    const double place =
        (1 + peak + static_cast<double>(i) / kTimedBins) * static_cast<double>(size);
    const auto before = static_cast<Count>(place);
    values[i] = std::lerp(standard[before % size], standard[(before + 1) % size],
                          place - std::floor(place));
  }
  return values;
}

struct TimedPulse {
  double phase = 0;  // turns
  double error = 0;
  double snr = 0;
};

/// By least squares with a level of its own, as points cover the turn unevenly. `variances` are
/// those of the fold's sums.
TimedPulse time_pulse(const points::Fold& fold, std::span<const double> variances,
                      std::span<const double> twice, double sign) {
  const double weight = std::reduce(fold.weights.begin(), fold.weights.end());
  const double level = std::reduce(fold.sums.begin(), fold.sums.end()) / weight;
  const auto shape_at = [&](Count top) { return twice.subspan(kTimedBins - top, kTimedBins); };
  std::vector<double> snrs(kTimedBins);
  std::vector<double> powers(kTimedBins);
  for (Count top = 0; top < kTimedBins; ++top) {
    Moments shape;
    double signal = 0;
    for (Count b = 0; const double value : shape_at(top)) {
      shape.add(value, fold.weights[b]);
      signal += value * (fold.sums[b] - level * fold.weights[b]);
      ++b;
    }
    powers[top] = shape.squares_about_mean();
    snrs[top] = powers[top] > 1e-9 * weight ? sign * signal / std::sqrt(powers[top]) : 0;
  }
  const Count top = std::ranges::max_element(snrs) - snrs.begin();
  if (!(snrs[top] > 0)) return {.error = 1};

  const std::span shape = shape_at(top);
  std::vector<double> terms(shape.begin(), shape.end());
  terms.resize(2 * kTimedBins, 1);
  std::vector<double> slopes(kTimedBins);
  for (Count b = 0; b < kTimedBins; ++b)
    slopes[b] = (shape[(b + 1) % kTimedBins] - shape[(b + kTimedBins - 1) % kTimedBins]) / 2;
  const std::vector<double> absorbed = least_squares(terms, slopes, fold.weights).fitted;
  double bend = 0;
  double slope_variance = 0;
  double snr_variance = 0;
  const double mean =
      std::inner_product(shape.begin(), shape.end(), fold.weights.begin(), 0.0) / weight;
  for (Count b = 0; b < kTimedBins; ++b) {
    bend += fold.weights[b] * std::pow(slopes[b] - absorbed[b], 2);
    slope_variance += variances[b] * std::pow(slopes[b] - absorbed[b], 2);
    snr_variance += variances[b] * std::pow(shape[b] - mean, 2) / powers[top];
  }
  const double height = snrs[top] / std::sqrt(powers[top]);
  return {peak_of(snrs) + 0.5 / kTimedBins,
          std::fmin(std::sqrt(slope_variance) / (height * bend * kTimedBins), 1.0),
          snrs[top] / std::sqrt(std::max(snr_variance, 1.0))};
}

}  // namespace

double recorded_time(const Refinement& refined, const SeriesHeader& header, double phase,
                     double near) {
  return time_of_whole_turn(
      [&](double time) { return recorded_turns(refined, header, time) - phase; }, near,
      refined.period.value);
}

void add_toas(const points::Source& source, const Points& points, const SeriesHeader& header,
              const ToaRequest& request, Refinement& refined) {
  const points::Template& model = source.model;
  const double sign = main_pulse(model, source.data->window(), points, header).height > 0 ? 1 : -1;
  refined.standard = request.standard;
  if (refined.standard.empty()) {
    for (const double value : model.profile(kTimedBins)) refined.standard.push_back(sign * value);
    refined.standard = from_0_to_1(std::move(refined.standard));
  }
  const std::vector<double> twice = twice_from_peak(refined.standard);

  const points::StoredTerms stored = source.data->shown_terms(model);
  const std::vector<double>& times = stored.times;
  const double start = -source.data->window().epoch(model.motion);
  const Count size = std::ssize(times);
  const Count count = std::min(request.count, size / kFewestPoints);
  for (Count part = 0; part < count; ++part) {
    const Count first = part * size / count;
    const Count end = (part + 1) * size / count;
    const points::Terms terms = stored.terms().part(
        {first == 0 ? -HUGE_VAL : times[first], end == size ? HUGE_VAL : times[end]});
    points::Fold fold(kTimedBins);
    fold.fold(terms, model.frequency, start);
    // Events are noisier where there are more.
    std::vector<double> variances =
        points.are_events() ? std::vector(kTimedBins, 0.0) : fold.weights;
    for (std::size_t i = 0; i < terms.times.size() && points.are_events(); ++i) {
      const double phase = points::phase_of((terms.times[i] - start) * model.frequency);
      variances[static_cast<Count>(phase * kTimedBins) % kTimedBins] += std::pow(terms.sums[i], 2);
    }
    const TimedPulse pulse = time_pulse(fold, variances, twice, sign);
    const double middle =
        std::reduce(times.begin() + first, times.begin() + end) / static_cast<double>(end - first);
    const double snr = pulse.snr / std::sqrt(source.variance);
    refined.toas.push_back(
        {.time = recorded_time(refined, header, pulse.phase, middle - start),
         .error = pulse.error * std::sqrt(source.variance) * refined.period.value,
         .snr = snr,
         .is_shown = is_shown(gain_of(snr), 2 / model.width())});
  }
}

Archive archive_of(const Refinement& refined, const SeriesHeader& header) {
  Archive archive{
      .bins = std::ssize(refined.profile), .frequencies = {0}, .profiles = refined.time_phase};
  const Count rows = std::ssize(refined.time_phase) / archive.bins;
  const double length = header.shape.duration() / static_cast<double>(rows);
  for (Count r = 0; r < rows; ++r) {
    const double from = static_cast<double>(r) * length;
    const double turns =
        recorded_turns(refined, header, from + length) - recorded_turns(refined, header, from);
    archive.subints.push_back(
        {recorded_time(refined, header, 0, from + length / 2), length, length / turns});
    const auto row = std::span(archive.profiles).subspan(r * archive.bins, archive.bins);
    archive.weights.push_back(std::ranges::count(row, 0.0F) == archive.bins ? 0 : 1);
  }
  return archive;
}

}  // namespace pleat::refine
