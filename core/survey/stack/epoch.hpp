#pragma once

#include <algorithm>

#include "search/inputs/inputs.hpp"

namespace pleat::stack {

/// One observation of a stack.
struct Epoch {
  Observation observation;
  double offset = 0;  // seconds from the stack's own epoch to its middle

  [[nodiscard]] const SeriesHeader& header() const {
    return observation.inputs[observation.groups.front().series.front()].value();
  }
  /// A frequency in its series, over that at the barycentre, or in an ephemeris's orbit.
  [[nodiscard]] double doppler() const { return header().dating.value_or(Dating()).source_rate; }
  [[nodiscard]] double dm_of(Count series) const {
    return observation.inputs[series].value().dm.value_or(0);
  }
  /// Of these series. Their DMs need not be in order.
  [[nodiscard]] Count nearest(std::span<const Count> series, double dm) const {
    return *std::ranges::min_element(series, {},
                                     [&](Count own) { return std::abs(dm_of(own) - dm); });
  }
};

/// By date. Throws an InputError unless they are of one place in the sky, with a noise of their own
/// and times that can be made barycentric.
std::vector<Epoch> open_epochs(const std::vector<InputFiles>& inputs, const Settings& settings,
                               Timeline* timeline);

}  // namespace pleat::stack
