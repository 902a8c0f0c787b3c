#pragma once

#include "residual/residual.hpp"
#include "search/detector.hpp"

namespace pleat {

/// What one detector's searcher is prepared with.
struct SearcherBudget {
  Plan plan;    // its memory limit is the searcher's share
  Usage usage;  // with no timeline or progress
};

/// How one machine's memory is shared out while it scans a range group. The residual, the
/// conditioner and the searchers say what they need, and the banks of series take what is left.
struct GroupBudget {
  Ledger ledger;                          // with all of that
  std::vector<SearcherBudget> searchers;  // by detector
  Count searcher_bytes = 0;               // of the back end's; they are kept between scans
  LadderJob ladder;
  Count banks = 0;
  Count bank_rows = 0;
  Count conditioned_at_once = 1;  // series
  int threads = 1;                // that make series
};

struct GroupWork {
  const Observation& observation;
  const RangeGroup& group;
  Count trials = group.trials();
  Detectors detectors;
  bool has_sources = false;  // that are subtracted
  Count lanes = 1;           // groups that are scanned at once, in equal shares of the memory
};

/// How many of a filterbank's groups a device has room to scan at once. One then keeps it busy
/// while another is set up, or waits for the host.
Count lanes_for(const Observation& observation, const Machine& machine, Count trials);

/// Allocates nothing; what does not fit throws a LimitError.
GroupBudget budget_group(const GroupWork& work, const Machine& machine);

}  // namespace pleat
