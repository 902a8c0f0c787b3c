#pragma once

#include "residual/residual.hpp"

namespace pleat {

struct RangeEstimate {
  SearchedRange range;
  std::vector<Count> widths;
  RangeGroup group;
};

/// What a search would take.
struct Estimate {
  std::vector<RangeEstimate> ranges;
  double trials = 0;    // periods, in all series and under all motions
  double work = 0;      // as Plan::work counts it
  Count most_work = 0;  // for one series
  double seconds = 0;
  Footprint most;            // of any stage, if there is a bright source to subtract
  bool reads_again = false;  // for want of memory
};

/// Reads no samples. Throws an InputError if the search does not fit.
Estimate estimate_search(const Observation& observation, const Machine& machine, bool periodograms);

}  // namespace pleat
