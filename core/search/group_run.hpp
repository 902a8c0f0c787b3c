#pragma once

#include "residual/residual.hpp"
#include "search/burst_detector.hpp"
#include "search/detector.hpp"
#include "search/sentinels.hpp"
#include "search/spot_check.hpp"

namespace pleat {

/// A detector, set up on one back end.
struct ReadyDetector {
  Detector& detector;
  const Plan& plan;
  Searcher& searcher;
};

/// One back end's part in one range group.
struct GroupRun {
  const Residual& residual;
  Count machine;
  Count group;
  TrialQueue& queue;
  Conditioner& conditioner;
  Sentinels::Measured& sentinels;
  std::span<const ReadyDetector> detectors;
  const std::optional<BurstDetector>& bursts;
  SpotCheck& spot_check;
  const FoundTrial& found;
  int threads;    // that make series
  bool is_round;  // as in a TrialJob
};

/// Searches until the queue has no more. With no banks, series go straight into the slots of the
/// one searcher.
void run_group(const GroupRun& run, std::span<const std::unique_ptr<SeriesBank>> banks,
               Count bank_rows);

/// On a bank of the back end's that holds what was made.
std::vector<Conditioned> condition(Conditioner& conditioner, std::span<const MadeSeries> made,
                                   SeriesBank& bank);

/// Why a series whose result is flat cannot be searched.
std::string flat_message(const std::string& path, const Plan& plan);

}  // namespace pleat
