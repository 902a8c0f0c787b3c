#pragma once

#include "backend/burst_finder.hpp"
#include "residual/residual.hpp"

namespace pleat {

/// With no passes if the group is not searched for bursts. It takes one row at a time.
LadderJob ladder_job(const Observation& observation, const RangeGroup& group,
                     const Machine& machine);

/// Finds a group's hits. Unlike a Detector, it reads the series before they are conditioned, as
/// mending takes a lone pulse for a fault.
class BurstDetector {
 public:
  /// Keeps a reference to the finder.
  BurstDetector(BurstFinder& finder, LadderJob job, const Residual& residual);

  /// By row, for a bank that holds those members of the group.
  [[nodiscard]] std::vector<std::vector<BurstHit>> hits_in(
      const SeriesBank& bank, const RangeGroup& group, std::span<const Count> members,
      std::span<const SampleScale> scales) const;

 private:
  BurstFinder& finder_;
  LadderJob job_;
};

}  // namespace pleat
