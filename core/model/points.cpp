#include "model/points.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/medians.hpp"

namespace pleat {

Points coadded(std::span<const double> times, std::span<const double> values,
               std::span<const double> weights, double step) {
  Points points;
  double first = -HUGE_VAL;  // time in the last point
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!std::isfinite(values[i]) || !(weights[i] > 0)) continue;
    if (times[i] - first >= step) {
      points.times.push_back(first = times[i]);
      points.values.push_back(values[i]);
      points.weights.push_back(0);
    }
    const double share = weights[i] / (points.weights.back() += weights[i]);
    points.times.back() += share * (times[i] - points.times.back());
    points.values.back() += share * (values[i] - points.values.back());
  }
  return points;
}

double usual_wait(std::span<const double> times) {
  std::vector<double> waits(times.size());
  std::adjacent_difference(times.begin(), times.end(), waits.begin());
  waits.erase(waits.begin());
  return median_of(std::move(waits));
}

double filled_time(std::span<const double> times) {
  constexpr double kLong = 32;  // a long gap is that many usual waits, and that part of the span
  const double longest =
      std::max((times.back() - times.front()) / kLong, kLong * usual_wait(times));
  double filled = 0;
  for (std::size_t i = 1; i < times.size(); ++i)
    filled += times[i] - times[i - 1] <= longest ? times[i] - times[i - 1] : 0;
  return filled;
}

}  // namespace pleat
