#pragma once

#include <vector>

#include "model/findings.hpp"

namespace pleat::refine {

/// A part of the space that was searched and fitted over.
struct SearchedSpace {
  Bounds<double> period;  // seconds
  double duration = 0;    // seconds
  double tsamp = 0;       // seconds
  Count bins = 0;         // 0 for one to a sample
  double series = 1;      // with noise of their own
  /// Spans. They are absent where the value is held fixed, and 0 where only the fit varies it.
  std::optional<double> sweep;  // seconds of delay across the band
  std::optional<double> accel;  // m/s^2
  std::vector<double> bends;    // seconds of delay, as root mean squares, for a jerk or an orbit
  bool is_one_period = false;
};

/// One for each range and each length of series.
std::vector<SearchedSpace> searched_spaces(const Findings& findings, const Settings& settings);

/// Of the chance that Gaussian noise reaches `snr` under some template somewhere in these spaces.
double log10_false_alarm(double snr, std::span<const SearchedSpace> spaces);

}  // namespace pleat::refine
