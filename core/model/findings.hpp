#pragma once

#include "model/results.hpp"
#include "model/series.hpp"

namespace pleat {

/// A range as it was searched in one series.
struct SearchedRange {
  Count series = 0;
  Count range = 0;
  double period_min = 0;  // seconds
  double period_max = 0;
  Count bins_min = 0;
  Count bins_max = 0;
  Count trials = 0;
  double detrend_width = 0;  // seconds
};

struct SeriesHit {
  Count series = 0;
  Hit hit;
};

/// What a search of one observation found. Series are numbered by their place among the files
/// named.
struct Findings {
  std::vector<std::optional<SeriesHeader>> inputs;  // empty where a file was not searched
  std::vector<SkippedInput> skipped;
  std::vector<SearchedRange> ranges;
  std::vector<SeriesPeak> peaks;
  std::vector<SeriesHit> hits;
  std::vector<Candidate> candidates;  // best first

  [[nodiscard]] const SeriesHeader& header(Count series) const { return inputs.at(series).value(); }
};

}  // namespace pleat
