#include "backend/reference/preparation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/backend.hpp"
#include "timing/source_clock.hpp"

namespace pleat::reference {
namespace {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

double mean_of_present(std::span<const double> values) {
  double sum = 0;
  double count = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    sum += value;
    count += 1;
  }
  return count > 0 ? sum / count : kMissing;
}

double median_of_present(Series values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return kMissing;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Raw power over the noise mean, less 1. Empty unless the mean is positive.
Series relative_power(Series samples, std::optional<double> noise_mean) {
  const double mean = noise_mean.value_or(mean_of_present(samples));
  if (!(mean > 0)) return {};
  for (double& value : samples) value = std::isnan(value) ? 0 : value / mean - 1;
  return samples;
}

}  // namespace

Series trend(const Series& samples, const Detrend& detrend) {
  const Count q = detrend.block;
  const Count blocks = std::ssize(samples) / q;
  Series means(blocks);
  for (Count b = 0; b < blocks; ++b)
    means[b] = mean_of_present(std::span(samples).subspan(b * q, q));

  Series medians(blocks);
  for (Count b = 0; b < blocks; ++b) {
    Series window;
    for (Count k = b - detrend.window / 2; k <= b + detrend.window / 2; ++k) {
      window.push_back(means[std::clamp<Count>(k, 0, blocks - 1)]);
    }
    medians[b] = median_of_present(window);
  }

  Series result(samples.size());
  for (Count i = 0; i < std::ssize(samples); ++i) {
    const double centre = static_cast<double>(q - 1) / 2;
    const double position = std::clamp((static_cast<double>(i) - centre) / static_cast<double>(q),
                                       0.0, static_cast<double>(blocks - 1));
    const auto b = static_cast<Count>(position);
    const double beyond = position - static_cast<double>(b);
    result[i] = beyond == 0 ? medians[b] : medians[b] + beyond * (medians[b + 1] - medians[b]);
  }
  return result;
}

Series normalise(Series samples, double least, const SampleScale& scale) {
  const double mean = mean_of_present(samples);
  Series squares = samples;
  for (double& value : squares) value = (value - mean) * (value - mean);
  const double deviation =
      scale.noise > 0 ? scale.noise : std::sqrt(mean_of_present(squares) / scale.unfiltered);
  if (!(deviation > least)) return {};
  for (double& value : samples) value = std::isnan(value) ? 0 : (value - mean) / deviation;
  return samples;
}

Series prepare(std::span<const float> samples, const SampleScale& scale, const Plan& plan,
               const Detrend& detrend) {
  Series series(samples.begin(), samples.end());
  if (plan.is_raw_power()) {
    for (double& value : series) value -= scale.zero;
    return relative_power(std::move(series), plan.settings.direct.noise_mean);
  }
  if (detrend.block > 0) {
    const Series baseline = trend(series, detrend);
    for (Count i = 0; i < std::ssize(series); ++i) series[i] -= baseline[i];
  }
  return normalise(std::move(series), kFlatness / scale.gain, scale);
}

Series downsample(const Series& samples, const Stage& stage) {
  Series result(stage.samples);
  for (Count k = 0; k < stage.samples; ++k) {
    const double from = static_cast<double>(k) * stage.factor;
    const double to = static_cast<double>(k + 1) * stage.factor;
    for (auto i = static_cast<Count>(from); static_cast<double>(i) < to && i < std::ssize(samples);
         ++i) {
      const auto edge = static_cast<double>(i);
      result[k] += samples[i] * (std::min(to, edge + 1) - std::max(from, edge));
    }
  }
  return result;
}

std::vector<float> resample(std::span<const float> samples, double tsamp, const Frame& frame,
                            const Motion& motion) {
  std::vector<float> result(samples.size(), NAN);
  Count next = 0;
  for (Count k = 0; k < std::ssize(samples); ++k) {
    const double end = source_time(motion, static_cast<double>(k + 1) * tsamp, frame) / tsamp;
    for (; next < std::ssize(result) && static_cast<double>(next) + 0.5 < end; ++next) {
      result[next] = samples[k];
    }
  }
  return result;
}

}  // namespace pleat::reference
