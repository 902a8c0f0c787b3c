#include "search/burst_detector.hpp"

namespace pleat {

LadderJob ladder_job(const Observation& observation, const RangeGroup& group,
                     const Machine& machine) {
  if (!observation.bursts) return {};
  return {.passes = ladder::passes_for(group.shape, observation.settings.bursts.max_width),
          .snr_min = static_cast<float>(observation.bursts->snr_min),
          .threads = machine.threads,
          .timeline = machine.timeline};
}

// A filterbank's series have a noise of about 1. Where data were lost it is less, by too much and
// too fast to be measured.
BurstDetector::BurstDetector(BurstFinder& finder, LadderJob job, const Residual& residual)
    : finder_(finder), job_(std::move(job)) {
  if (const std::optional<Cleaning>& weights = residual.weights())
    job_.least_noise = static_cast<float>(0.9 * std::sqrt(1 - weights->summary.share));
}

std::vector<std::vector<BurstHit>> BurstDetector::hits_in(
    const SeriesBank& bank, const RangeGroup& group, std::span<const Count> members,
    std::span<const SampleScale> scales) const {
  std::vector<std::vector<BurstHit>> hits(members.size());
  finder_.find(job_, bank, scales, [&](Count row, std::vector<Boxcar> boxcars) {
    hits[row] = brightest_hits(std::move(boxcars), group.series[members[row]], group.shape.tsamp);
  });
  return hits;
}

}  // namespace pleat
