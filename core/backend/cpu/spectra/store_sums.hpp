#pragma once

#include "backend/series_bank.hpp"
#include "plan/dedispersion.hpp"

namespace pleat::cpu {

/// It has kMostHalo samples to spare after its last row.
struct StoreRows {
  const std::int16_t* counts;
  Count width;
};

/// Makes these samples of the series, the first of which lies at the start of the rows. The
/// threads' sub-bands take about `bytes` in all.
void sum_store(const DedispersionPlan& plan, const Summation& summation, StoreRows store,
               Interval samples, HostBank& bank, Count bytes, int threads);

}  // namespace pleat::cpu
