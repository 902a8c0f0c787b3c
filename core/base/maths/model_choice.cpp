#include "base/maths/model_choice.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace pleat {

double error_among(std::span<const RivalValue> rivals, double error) {
  if (!(error > 0)) return error;
  // The chance that a model's truth is within reach, less that of one standard error.
  const auto spare = [&](double offset, double reach) {
    const double unit = std::numbers::sqrt2 * error;
    return (std::erf((reach - offset) / unit) + std::erf((reach + offset) / unit)) / 2 -
           std::erf(1 / std::numbers::sqrt2);
  };
  double low = error;
  double high = error;
  for (const RivalValue& rival : rivals) high = std::max(high, error + std::abs(rival.offset));
  while (high > 1.0001 * low && std::isfinite(high)) {
    const double reach = std::midpoint(low, high);
    double sum = spare(0, reach);
    for (const RivalValue& rival : rivals) sum += rival.odds * spare(rival.offset, reach);
    (sum < 0 ? low : high) = reach;
  }
  return high;
}

}  // namespace pleat
