#pragma once

#include "search/series_maker.hpp"
#include "search/spot_check.hpp"
#include "search/trials.hpp"

namespace pleat {

/// One back end's part in one range group.
struct GroupRun {
  const Observation& observation;
  Count group;
  TrialQueue& queue;
  SeriesMaker& maker;
  const Plan& plan;
  Searcher& searcher;
  SpotCheck& spot_check;
  const FoundTrial& found;
  const EvidenceTargets& stack;
  int threads;
};

/// Searches until the queue has no more. With no banks, series go straight into the searcher's
/// slots.
void run_group(const GroupRun& run, std::span<const std::unique_ptr<SeriesBank>> banks,
               Count bank_rows);

/// Why a series whose result is flat cannot be searched.
std::string flat_message(const std::string& path, const Plan& plan);

}  // namespace pleat
