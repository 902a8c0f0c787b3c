#include "candidates/bursts/matched_filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/likelihood.hpp"

namespace pleat::bursts {
namespace {

constexpr double kTemplateReach = 1.5;  // widths, where a Gaussian is 0.2% of its peak
constexpr double kClippedSigmas = 3.5;
constexpr double kPulseSigmas = 5;
constexpr Count kNearbyCoadds = 48;
constexpr Count kFirstProbes = 128;

/// How far apart two filters must be to have their own noise. The width is in coadds.
Count independent_coadds(double width) {
  return std::max<Count>(2, std::llround(1.3 * width));
}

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
    const double measured = white_variance(row.values);
    variances_.push_back(measured > 0 ? std::max(measured, row.least_variance) : 0);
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
  if (level.count < 1) return {0, 1};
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
  // Rows count alike wherever the pulse falls between two coadds. Else a small DM would weight
  // them, and so gain on a spike that has a spectrum.
  return {response.value / std::sqrt(response.variance),
          1 + area * area / level.count / response.variance};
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

std::vector<float> MatchedFilter::snrs_along(const SweptPulse& pulse,
                                             std::span<const float> trace) const {
  const double white =
      std::reduce(variances_.begin() + pulse.rows.begin, variances_.begin() + pulse.rows.end);
  const pulses::RunningSum sums(trace);
  const double width = pulse.width / cutout_.step;
  const Count apart = independent_coadds(width);
  std::vector<float> snrs;
  for (Count i = 0; i < std::ssize(trace); i += apart) {
    const double place = static_cast<double>(i) + 0.5;
    snrs.push_back(
        std::isnan(trace[i])
            ? NAN
            : static_cast<float>(respond(trace, sums, place, width).snr() / std::sqrt(white)));
  }
  return snrs;
}

std::vector<float> MatchedFilter::noise_trace(const SweptPulse& pulse) const {
  std::vector<float> whole = trace(pulse, cutout_.length());
  const double width = pulse.width / cutout_.step;
  const auto hide = [&](Count place) {
    const Count reach = static_cast<Count>(kFlankStart * width) + 2;
    std::fill(whole.begin() + std::max<Count>(place - reach, 0),
              whole.begin() + std::min(place + reach, std::ssize(whole)), NAN);
  };
  hide(cutout_.length());
  const std::vector<float> snrs = snrs_along(pulse, whole);
  const double limit =
      kPulseSigmas * std::fmax(1, pulses::robust_sigma({snrs.begin(), snrs.end()}));
  for (Count i = 0; i < std::ssize(snrs); ++i) {
    if (snrs[i] > limit) hide(i * independent_coadds(width));
  }
  return whole;
}

// Less its own error, so that white noise seldom costs anything.
double MatchedFilter::measure_noise(const SweptPulse& pulse, std::span<const float> trace) const {
  const WeightedMean squares = clipped_squares(snrs_along(pulse, trace));
  return std::fmax(1, squares.mean() / (1 + std::sqrt(2 / squares.count)));
}

double MatchedFilter::loudness_about(const SweptPulse& pulse) const {
  const double near = kFlankStart * pulse.width / cutout_.step + 1;
  double loudest = 1;
  for (const double offset : {-near - kNearbyCoadds, near}) {
    WeightedMean squares;
    for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row) {
      const std::vector<float>& values = cutout_.rows[row].values;
      const Count first =
          std::llround(cutout_.place(pulse.time, pulse.dm, cutout_.rows[row]) + offset);
      for (Count i = std::max<Count>(first, 1);
           i < std::min(first + kNearbyCoadds, cutout_.length()); ++i) {
        const double square = std::pow(values[i] - values[i - 1], 2) / (2 * variances_[row]);
        if (square < std::pow(2 * kClippedSigmas, 2)) squares.add(square);
      }
    }
    // Neighbouring differences share a coadd.
    loudest = std::max(loudest, shown_variance(squares.sum / 1.5, squares.count / 1.5));
  }
  return loudest;
}

double MatchedFilter::suit(const SweptPulse& pulse) {
  flank_length_ = kFlankLength.max;
  const std::vector<float> whole = noise_trace(pulse);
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
