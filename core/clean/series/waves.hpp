#pragma once

#include <functional>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// Values for a run of a series' nodes, each in units of its node's white noise. The rest are 0.
struct Wave {
  Count first = 0;
  std::vector<double> values;

  [[nodiscard]] Count size() const { return std::ssize(values); }
  [[nodiscard]] double dot(const Wave& other) const;
  /// `other` must lie within it.
  void add(const Wave& other, double factor);
};

struct WaveFit {
  Wave left;                    // of the data
  std::vector<double> heights;  // by wave
};

/// Of `count` waves to the data, by least squares.
WaveFit fit_waves(const Wave& data, Count count, const std::function<const Wave&(Count)>& wave);

}  // namespace pleat
