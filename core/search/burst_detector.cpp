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

std::vector<std::vector<BurstHit>> BurstDetector::hits_in(
    const SeriesBank& bank, const RangeGroup& group, std::span<const Count> members,
    std::span<const SampleScale> scales) const {
  std::vector<std::vector<BurstHit>> hits(members.size());
  finder.find(job, bank, scales, [&](Count row, std::vector<Boxcar> boxcars) {
    hits[row] = brightest_hits(std::move(boxcars), group.series[members[row]], group.shape.tsamp);
  });
  return hits;
}

}  // namespace pleat
