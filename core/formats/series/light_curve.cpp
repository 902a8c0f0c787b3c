#include "formats/series/light_curve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

// Rows on each side.
constexpr Count kNearRows = 16;
constexpr Count kFarRows = 512;
/// The share of the rows whose weights are believed. The greatest are often errors of nearly 0.
constexpr double kBelieved = 0.9;
/// Of the greatest. Rows below it add little, and would make good ones look like outliers.
constexpr double kLeastWeight = 1.0 / 16;
constexpr double kNoMagnitude = 99;  // as surveys write it, with or without decimals
/// A correlation. Between these, it must be more than chance gives so few rows.
constexpr Bounds<double> kLeastFollowing{0.2, 0.45};

/// Of the finite values.
double quantile(std::span<const double> all, double share) {
  std::vector<double> values;
  std::ranges::copy_if(all, std::back_inserter(values),
                       [](double own) { return std::isfinite(own); });
  if (values.empty()) return NAN;
  const auto at = values.begin() + static_cast<Count>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

std::vector<double> running_means(std::span<const double> values, Count reach) {
  const Count count = std::ssize(values);
  std::vector<double> sums(count + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  std::vector<double> means(count);
  for (Count i = 0; i < count; ++i) {
    const Interval near{std::max<Count>(0, i - reach), std::min(count, i + reach + 1)};
    means[i] = (sums[near.end] - sums[near.begin]) / static_cast<double>(near.size());
  }
  return means;
}

/// As the root of a count does. Weighing by such errors would favour the rows that are low by
/// chance.
bool follow(std::span<const double> errors, std::span<const double> values) {
  const double usual_error = quantile(errors, 0.5);
  const double usual_value = quantile(values, 0.5);
  const auto side = [](double own, double usual) {
    return (own > usual ? 1 : 0) - (own < usual ? 1 : 0);
  };
  double products = 0;
  double error_sides = 0;
  double value_sides = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    products += side(errors[i], usual_error) * side(values[i], usual_value);
    error_sides += std::abs(side(errors[i], usual_error));
    value_sides += std::abs(side(values[i], usual_value));
  }
  const double correlation = std::abs(products) / std::sqrt(error_sides * value_sides);
  return correlation > std::clamp(least_shown(1) / std::sqrt(error_sides), kLeastFollowing.min,
                                  kLeastFollowing.max);
}

}  // namespace

void LightCurve::add(double time, const std::function<double(std::size_t)>& cell) {
  double value = cell(roles_.value.value());
  double error = roles_.error ? cell(*roles_.error) : 1;
  const double exposure = roles_.exposure ? cell(*roles_.exposure) : 1;
  if (roles_.are_counts) {
    value /= exposure;
    error /= exposure;
  }
  const double quality = roles_.quality ? cell(*roles_.quality) : 0;
  if (!(exposure > 0) || !(std::abs(quality) < 1e18) ||
      (static_cast<Count>(quality) & roles_.bad_quality) != 0)
    value = NAN;
  if (roles_.are_magnitudes && std::abs(std::abs(value) - kNoMagnitude) <= 1) value = NAN;
  rows_.times.push_back(time);
  rows_.values.push_back(std::isfinite(value) ? value : NAN);
  if (roles_.error || roles_.exposure) rows_.weights.push_back(exposure);
  if (roles_.error) errors_.push_back(error);
}

TimedValues LightCurve::finish() && {
  rows_.guesses_weights = roles_.guesses_error;
  rows_.are_magnitudes = roles_.are_magnitudes;
  if (roles_.guesses_error && std::ranges::any_of(errors_, [](double error) { return error < 0; }))
    return std::move(rows_);
  if (errors_.empty() || follow(errors_, rows_.values)) return std::move(rows_);
  std::vector<double> stated = errors_;
  std::erase_if(stated, [](double error) { return !(error > 0); });
  const double usual = quantile(stated, 0.5);
  for (std::size_t i = 0; i < errors_.size() && usual > 0; ++i)
    rows_.weights[i] = errors_[i] > 0 ? std::pow(usual / errors_[i], 2) : 1;
  return std::move(rows_);
}

TimedValues in_time_order(TimedValues rows) {
  std::vector<std::size_t> order(rows.times.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t row) { return !std::isfinite(rows.times[row]); });
  const auto time_of = [&](std::size_t row) { return rows.times[row]; };
  if (!std::ranges::is_sorted(order, {}, time_of)) std::ranges::stable_sort(order, {}, time_of);
  for (std::vector<double>* column : {&rows.times, &rows.values, &rows.weights}) {
    if (column->empty()) continue;
    std::vector<double> sorted(order.size());
    std::ranges::transform(order, sorted.begin(), [&](std::size_t row) { return (*column)[row]; });
    *column = std::move(sorted);
  }
  return rows;
}

TimedValues joined_sectors(std::span<const std::function<TimedValues()>> sectors) {
  TimedValues whole;
  double first_level = NAN;
  for (const auto& read : sectors) {
    TimedValues own = in_time_order(read());
    if (own.guesses_weights) own.weights.clear();
    whole.are_magnitudes = own.are_magnitudes;
    const double level = quantile(own.values, 0.5);
    if (std::isnan(level)) continue;
    if (std::isnan(first_level)) first_level = level;
    // A flux has a gain of its own in each sector. What is spread about 0 has only an offset.
    const bool is_flux = first_level > 0 && quantile(own.values, 0.1) > level / 2;
    const double gain = is_flux ? first_level / level : 1;
    std::vector<double> steps(own.values.size(), NAN);
    for (std::size_t i = 1; i < steps.size(); ++i)
      steps[i] = std::pow(own.values[i] - own.values[i - 1], 2);
    const double variance = gain * gain * quantile(steps, 0.5);
    if (own.weights.empty()) own.weights.assign(own.values.size(), 1);
    const double usual = quantile(own.weights, 0.5) * (variance > 0 ? variance : 1);
    for (std::size_t i = 0; i < own.values.size(); ++i) {
      whole.times.push_back(own.times[i]);
      whole.values.push_back(first_level + gain * (own.values[i] - level));
      whole.weights.push_back(own.weights[i] / usual);
    }
  }
  return whole;
}

Points points_of(TimedValues rows, double start, double unit, double step) {
  for (double& time : rows.times) time = (time - start) * unit;
  rows.weights.resize(rows.times.size(), 1);
  // These limits keep sums of squares in range.
  for (double& weight : rows.weights) weight = weight > 0 ? std::clamp(weight, 1e-12, 1e12) : 0;
  Points points = coadded(rows.times, rows.values, rows.weights, step);
  points.are_magnitudes = rows.are_magnitudes;
  for (const double usual = quantile(points.weights, 0.5); double& weight : points.weights)
    weight /= usual;
  return points;
}

// A trend times ragged weights would be noise. So only what departs from the local level gets the
// row's own weight, and the level gets a very smooth one.
void apply_weights(std::span<double> values, std::span<const double> weights) {
  std::vector<double> present;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isnan(values[i])) present.push_back(weights[i]);
  }
  const double most = quantile(present, kBelieved);
  std::vector<double*> kept;
  std::vector<double> own;
  const double offset = typical_value(values);
  double total = 0;
  double mean = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!(weights[i] >= kLeastWeight * most)) values[i] = NAN;
    if (std::isnan(values[i])) continue;
    kept.push_back(&values[i]);
    own.push_back(std::min(weights[i], most) / most);
    total += own.back();
    mean += own.back() * (values[i] - offset);
  }
  const Count count = std::ssize(kept);
  if (total == static_cast<double>(count)) return;
  mean = offset + mean / total;
  std::vector<double> sums(count);
  for (Count i = 0; i < count; ++i) sums[i] = own[i] * (*kept[i] - mean);
  sums = running_means(sums, kNearRows);
  const std::vector<double> near = running_means(own, kNearRows);
  const std::vector<double> far = running_means(own, kFarRows);
  for (Count i = 0; i < count; ++i) {
    const double level = sums[i] / near[i];
    const double weighted = far[i] * level + own[i] * (*kept[i] - mean - level);
    *kept[i] = mean + weighted * static_cast<double>(count) / total;
  }
}

}  // namespace pleat
