#include "verify/completeness/added_points.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/maths/medians.hpp"
#include "verify/simulate/random_stream.hpp"

namespace pleat::completeness {
namespace {

/// From 0 to 1, at a time in the data.
double pulse_at(const DispersedPulsar& source, const SeriesHeader& header, double time) {
  const PulsarSpec& pulsar = source.pulsar;
  const double turns = (header.clock ? header.clock(time) : time) / pulsar.period - pulsar.phase;
  const auto turn = static_cast<std::size_t>(std::max(std::round(turns), 0.0));
  if (!source.is_on.empty() && !source.is_on[turn % source.is_on.size()]) return 0;
  return std::exp(-std::pow(std::remainder(turns, 1) / pulse_sigma(pulsar), 2) / 2);
}

void add_to_values(const DispersedPulsar& source, const SeriesHeader& header, Points& points) {
  const Points& recorded = *header.points;
  const std::vector<double>& weights = recorded.weights;
  std::vector<double> steps;
  for (std::size_t i = 1; i < weights.size(); ++i) {
    steps.push_back(std::abs(recorded.values[i] - recorded.values[i - 1]) /
                    std::sqrt(1 / weights[i] + 1 / weights[i - 1]));
  }
  const double noise = 1.4826 * median_of(std::move(steps));
  std::vector<double> shape;
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    sum += weights[i] * shape.emplace_back(pulse_at(source, header, recorded.times[i]));
    squares += weights[i] * shape[i] * shape[i];
  }
  // Pulses that fall between the points stay unseen.
  squares = std::max(squares - sum * sum / std::reduce(weights.begin(), weights.end()), 1.0);
  const double height = (header.inverted ? -1 : 1) * source.pulsar.snr * noise / std::sqrt(squares);
  for (std::size_t i = 0; i < shape.size(); ++i) points.values[i] += height * shape[i];
}

// Events are drawn evenly over the exposures, and each is kept by the pulse's height there.
void add_events(const DispersedPulsar& source, const SeriesHeader& header, Points& points) {
  const Points& recorded = *header.points;
  const double total = std::reduce(recorded.values.begin(), recorded.values.end());
  const double weight = std::reduce(recorded.weights.begin(), recorded.weights.end()) / total;
  const double mean = std::sqrt(2 * std::numbers::pi) * pulse_sigma(source.pulsar);
  const double on = source.is_on.empty()
                        ? 1
                        : static_cast<double>(std::ranges::count(source.is_on, true)) /
                              static_cast<double>(source.is_on.size());
  const double variance = on * (mean / std::numbers::sqrt2 - mean * mean);
  const double height = source.pulsar.snr / std::sqrt(total / weight * variance);
  const RandomStream random(std::bit_cast<std::uint64_t>(source.pulsar.period),
                            RandomStream::noise);
  Count draw = 0;
  for (const auto& [from, to, rate] : recorded.exposures) {
    const auto count =
        static_cast<Count>(height * rate / weight * (to - from) + random.uniform(draw++));
    for (Count i = 0; i < count; ++i) {
      const double time = std::lerp(from, to, random.uniform(draw++));
      if (random.uniform(draw++) >= pulse_at(source, header, time)) continue;
      points.times.push_back(time);
      points.values.push_back(weight);
      points.weights.push_back(weight * weight);
    }
  }
}

}  // namespace

Points with_pulsars(const SeriesHeader& header, std::span<const DispersedPulsar> pulsars) {
  Points points = *header.points;
  for (const DispersedPulsar& own : pulsars)
    (points.are_events() ? add_events : add_to_values)(own, header, points);
  std::vector<std::size_t> order(points.times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return points.times[i]; });
  for (std::vector<double>* column : {&points.times, &points.values, &points.weights}) {
    const std::vector<double> unsorted = *column;
    std::ranges::transform(order, column->begin(), [&](std::size_t i) { return unsorted[i]; });
  }
  return points;
}

}  // namespace pleat::completeness
