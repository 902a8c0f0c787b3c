#include "candidates/bursts/matched_filter.hpp"

#include <algorithm>
#include <cmath>

namespace pleat::bursts {
namespace {

constexpr double kTemplateReach = 1.5;  // widths, where a Gaussian is 0.2% of its peak
constexpr double kClippedSigmas = 3.5;
constexpr Count kFirstProbes = 64;

/// The squares of values about 0, but for outliers and NaN.
WeightedMean clipped_squares(std::span<const float> values) {
  std::vector<double> probes;
  for (Count i = 0; i < std::ssize(values); i += ceil_div(std::ssize(values), kFirstProbes))
    probes.push_back(values[i]);
  double limit = 1.3 * kClippedSigmas * pulses::robust_sigma(std::move(probes));
  // Most of the differences between few levels may be 0.
  if (!(limit > 0)) limit = HUGE_VAL;
  WeightedMean squares;
  for (const double value : values) {
    if (std::abs(value) < limit) squares.add(value * value);
  }
  return squares;
}

double white_variance(std::span<const float> values) {
  std::vector<float> rises(values.size() - 1);
  std::ranges::transform(values.subspan(1), values, rises.begin(), std::minus());
  const WeightedMean squares = clipped_squares(rises);
  return squares.count > 0 ? squares.mean() / 2 : 0;
}

}  // namespace

MatchedFilter::MatchedFilter(const Cutout& cutout) : cutout_(cutout) {
  for (const Cutout::Row& row : cutout.rows) {
    sums_.emplace_back(row.values);
    variances_.push_back(white_variance(row.values));
  }
}

std::pair<double, double> MatchedFilter::lags_of(Interval rows) const {
  Moments lags;
  for (Count row = rows.begin; row < rows.end; ++row)
    lags.add(cutout_.rows[row].lag, variances_[row]);
  if (!(lags.count > 0)) return {0, 0};
  return {lags.sum / lags.count, rows.size() > 1 ? std::sqrt(std::max(lags.variance(), 0.0)) : 0};
}

WeightedMean MatchedFilter::flanks(const pulses::RunningSum& sums, double place,
                                   double width) const {
  const double near = kFlankStart * width + 1;
  const double far = near + flank_length_ * std::max(width, 2.0);
  return sums.between(place - far, place - near) + sums.between(place + near, place + far);
}

Response MatchedFilter::respond(std::span<const float> values, const pulses::RunningSum& sums,
                                double place, double width) const {
  const WeightedMean level = flanks(sums, place, width);
  if (level.count < 1) return {0, width};
  const double mean = level.mean();
  const double reach = kTemplateReach * width + 0.5;
  const auto first = static_cast<Count>(std::ceil(place - 0.5 - reach));
  // A Gaussian at even steps, each from the last.
  const double curve = std::pow(kSigmasInFwhm / width, 2);
  const double offset = static_cast<double>(first) + 0.5 - place;
  const double shrink = std::exp(-curve);
  double ratio = std::exp(-curve * (offset + 0.5));
  double weight = std::exp(-curve * offset * offset / 2);
  Response response;
  double area = 0;
  for (Count i = first; static_cast<double>(i) + 0.5 <= place + reach; ++i) {
    // What is missing still counts in the variance, so that no fit gains by hiding there.
    if (i >= 0 && i < std::ssize(values) && !std::isnan(values[i]))
      response.value += weight * (values[i] - mean);
    response.variance += weight * weight;
    area += weight;
    weight *= ratio;
    ratio *= shrink;
  }
  response.variance += area * area / level.count;
  return response;
}

Response MatchedFilter::in_row(const SweptPulse& pulse, Count row) const {
  if (variances_[row] == 0) return {};
  const Cutout::Row& own = cutout_.rows[row];
  const Response response = respond(
      own.values, sums_[row], cutout_.place(pulse.time, pulse.dm, own), pulse.width / cutout_.step);
  return {response.value, response.variance * variances_[row]};
}

Response MatchedFilter::in_band(const SweptPulse& pulse) const {
  Response all;
  for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row) all = all + in_row(pulse, row);
  return all;
}

std::vector<float> MatchedFilter::trace(const SweptPulse& pulse, Count reach) const {
  std::vector<float> sum(2 * reach);
  std::vector<float> present(2 * reach);
  float live = 0;
  for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row) {
    const double place = cutout_.place(pulse.time, pulse.dm, cutout_.rows[row]);
    const auto level =
        static_cast<float>(flanks(sums_[row], place, pulse.width / cutout_.step).mean());
    if (variances_[row] == 0 || !std::isfinite(level)) continue;
    ++live;
    const Count first = std::llround(place) - reach;
    const Count end = std::min(2 * reach, cutout_.length() - first);
    const float* values = cutout_.rows[row].values.data();
#pragma omp simd
    for (Count i = std::max<Count>(-first, 0); i < end; ++i) {
      const float value = values[first + i] - level;
      sum[i] += std::isnan(value) ? 0 : value;
      present[i] += std::isnan(value) ? 0 : 1;
    }
  }
  for (std::size_t i = 0; i < sum.size(); ++i) {
    if (!(2 * present[i] > live)) sum[i] = NAN;
  }
  return sum;
}

double MatchedFilter::measure_noise(const SweptPulse& pulse, std::span<const float> trace) const {
  const double width = pulse.width / cutout_.step;
  const double white =
      std::reduce(variances_.begin() + pulse.rows.begin, variances_.begin() + pulse.rows.end);
  const pulses::RunningSum sums(trace);
  const auto middle = static_cast<double>(trace.size()) / 2;
  const double apart = std::max(1.5 * width, 2.0);
  std::vector<float> snrs;
  for (Count step = 2; static_cast<double>(step) * apart < middle - 1; ++step) {
    for (const double place :
         {middle - static_cast<double>(step) * apart, middle + static_cast<double>(step) * apart}) {
      if (std::isnan(trace[static_cast<Count>(place)])) continue;
      snrs.push_back(
          static_cast<float>(respond(trace, sums, place, width).snr() / std::sqrt(white)));
    }
  }
  // Less its own error, so that white noise seldom costs anything.
  const WeightedMean squares = clipped_squares(snrs);
  return std::fmax(1, squares.mean() / (1 + std::sqrt(2 / squares.count)));
}

double MatchedFilter::suit(const SweptPulse& pulse) {
  flank_length_ = kFlankLength.max;
  const std::vector<float> whole = trace(pulse, cutout_.length());
  const double with_long = measure_noise(pulse, whole);
  if (with_long == 1) return 1;
  const double long_variance = with_long * in_band(pulse).variance;
  flank_length_ = kFlankLength.min;
  const double with_short = measure_noise(pulse, whole);
  if (with_short * in_band(pulse).variance < long_variance) return with_short;
  flank_length_ = kFlankLength.max;
  return with_long;
}

}  // namespace pleat::bursts
