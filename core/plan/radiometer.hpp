#pragma once

#include <cmath>

#include "base/errors.hpp"
#include "model/series.hpp"

namespace pleat {

/// A source of one SEFD, over the noise of a sample with two polarisations summed. The bandwidth is
/// in MHz. Where that is not known the gain is 1, which serves for ratios.
inline double radiometer_gain(double bandwidth, double tsamp) {
  return bandwidth > 0 ? std::sqrt(2 * (1e6 * bandwidth) * tsamp) : 1;
}

/// Of the whole band.
inline double radiometer_gain(const SeriesHeader& header) {
  return radiometer_gain(header.band.value_or(Band()).width(), header.shape.tsamp);
}

inline void require_bandwidth(const SeriesHeader& header) {
  if (!(header.band.value_or(Band()).width() > 0))
    throw InputError("{}: does not give its bandwidth, which --sefd needs", header.path);
}

}  // namespace pleat
