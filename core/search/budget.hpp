#pragma once

#include "search/sources/series_source.hpp"

namespace pleat {

/// How one machine's memory is shared out while it works on a range group. The source, the
/// conditioner and the searcher say what they need, and the banks of series take what is left.
struct GroupBudget {
  Plan plan;    // its memory limit is the searcher's share
  Usage usage;  // with no timeline or progress
  Count banks = 0;
  Count bank_rows = 0;
  Count conditioned_at_once = 1;  // series
  int threads = 1;                // that make series
  Footprint footprint;            // in all
};

/// For `trials` of the group's trials. `wanted` says what is made besides peaks. Allocates nothing;
/// what does not fit throws a LimitError.
GroupBudget budget_group(const Observation& observation, const RangeGroup& group,
                         const Machine& machine, const SourceMemory& source, Count trials,
                         const Usage& wanted);

}  // namespace pleat
