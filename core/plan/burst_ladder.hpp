#pragma once

#include <optional>

#include "plan/observation.hpp"

// The ladder of boxcars that finds bursts, in series that have not been conditioned. Every back end
// computes just this:
//
// A *pass* takes coadds of kRun^pass samples, mirrored at their ends. Each *run* of kRun of them is
// summed in pairs, level by level, into cells of 1, 2, 4 and 8. A boxcar is 2 or 3 cells from any
// cell of the run on, or a single coadd. It loses the mean of the runs within 2^level of its own,
// and is scaled to unit variance in white noise. The runs' sums are the next pass's coadds.
//
// The noise is measured in each *tile* of runs, for single coadds and for the 3 cells of each
// level, as the mean size of those boxcars in each of kSegments. One segment stands for the tile.
// For single coadds it is that at the upper quartile, so that a quiet stretch does not. For a level
// it is that at the lower, as bursts raise it wherever they reach a baseline, and a few would hide
// each other. No level has less noise than single coadds, and those have at least what the series
// is known to have.
//
// A run's best boxcar is a hit if it passes the threshold.
namespace pleat::ladder {

constexpr Count kRun = 16;
constexpr int kLevels = 4;  // of a pass
constexpr Count kTileRuns = 256;
constexpr Count kSegments = 16;
/// A segment with under this share of the loudest one's noise is a gap.
constexpr float kGapShare = 1e-4F;

struct Pass {
  int index = 0;
  int levels = 0;  // up to kLevels
  Count length = 0;

  [[nodiscard]] Count coadd() const { return Count{1} << (kLevels * index); }
  [[nodiscard]] Count runs() const { return ceil_div(length, kRun); }
  [[nodiscard]] Count tiles() const { return ceil_div(runs(), kTileRuns); }
  /// Tiles share the runs evenly, so that none has too few to measure.
  [[nodiscard]] Interval tile(Count number) const {
    const auto first = [&](Count own) {
      return own * (runs() / tiles()) + std::min(own, runs() % tiles());
    };
    return {first(number), first(number + 1)};
  }
  /// In later passes, a single coadd is one of the last pass's boxcars.
  [[nodiscard]] bool tries_single() const { return index == 0; }
};

/// For a series of this shape, and boxcars of up to about `widest` seconds. Empty if it is too
/// short.
std::vector<Pass> passes_for(const Shape& shape, double widest);

/// Level -1 is that of single coadds.
constexpr std::size_t quartile_for(int level) {
  return level < 0 ? 3 : 1;
}

/// Turns that quartile of segments of so many runs into a standard deviation.
double noise_scale(int level, Count segment_runs);

}  // namespace pleat::ladder

namespace pleat {

/// Absent if the observation, which is scheduled, is not searched for bursts.
std::optional<BurstSearch> plan_burst_search(const Observation& observation);

}  // namespace pleat
