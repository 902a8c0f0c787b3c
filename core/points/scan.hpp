#pragma once

#include "model/findings.hpp"
#include "plan/point_trials.hpp"
#include "points/fold.hpp"

namespace pleat::points {

/// A frequency that is worth an exact fit.
struct Nominee {
  double frequency = 0;  // Hz
  Motion motion;
  Count bins = 0;            // that the frequency is good enough for
  bool is_whitened = false;  // it was seen without the red noise
  float gain = 0;            // of its best boxcar
};

/// What a scan can give besides, by range.
struct ScanViews {
  bool keeps_periodograms = false;
  std::vector<Periodogram> periodograms;
  std::vector<OverviewPoint> overview;  // without thresholds
};

/// The `most` best peaks of the boxcars' S/N, and the best of each octave, which red noise would
/// otherwise crowd out. The work is shared out by in_parts(), and does not depend on the threads.
std::vector<Nominee> scan(const Terms& terms, std::span<const PointTrials> ranges,
                          const BoxcarScore& score, Count most, ScanViews* views = nullptr);

}  // namespace pleat::points
