#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "model/series.hpp"
#include "model/settings.hpp"

namespace pleat {

/// The running median that is subtracted before a range is searched.
struct Detrend {
  Count block = 0;   // samples averaged into one point; 0 for no detrending
  Count window = 0;  // points in each median, odd

  friend bool operator==(const Detrend&, const Detrend&) = default;
};

/// `width` is in seconds, 0 for none.
Detrend make_detrend(double width, const Shape& shape);

/// A range with nothing left to derive.
struct Range {
  Bounds<double> period;  // seconds
  Bounds<Count> bins;     // none for the direct search
  /// Starts at the data's own resolution, with the trials below period.min left out.
  bool native = false;
  double detrend_width = 0;  // seconds
  Count number = 0;          // among all of the search's, which a plan may hold only some of
  Method method = Method::ffa;

  /// Seconds.
  [[nodiscard]] double finest_bin(double tsamp) const {
    return native ? tsamp : std::max(tsamp, period.min / static_cast<double>(bins.min));
  }
  friend bool operator==(const Range&, const Range&) = default;
};

/// Whether one method can search both in one go. Ranges that share a spectrum share its trend.
inline bool go_together(const Range& first, const Range& second) {
  return first.method == second.method &&
         (first.method != Method::fourier || first.detrend_width == second.detrend_width);
}

/// Seconds: where a search starts unless it is told, or cannot afford to.
constexpr double kShortestPeriod = 1e-3;
constexpr double kFewestSamplesInPeriod = 8;

/// Fills in what the settings leave open, and fits the ranges to the data. Adds to `warnings` where
/// that changes what the user asked for. Throws an InputError if nothing can be searched.
std::vector<Range> resolve_ranges(const Settings& settings, const Shape& shape,
                                  std::vector<std::string>& warnings);

}  // namespace pleat
