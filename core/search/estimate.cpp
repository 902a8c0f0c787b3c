#include "search/estimate.hpp"

#include "search/budget.hpp"

namespace pleat {

Estimate estimate_search(const Observation& observation, const Machine& machine,
                         bool periodograms) {
  return naming_file(observation.files.front(), [&] {
    const SourceMemory source = observation.source->memory(observation, machine);
    Estimate estimate{.seconds = observation.source->estimate_seconds(observation, machine),
                      .reads_again = !source.is_whole};
    for (const ScheduledGroup& group : observation.groups) {
      const GroupBudget budget = budget_group(observation, group, machine, source, group.trials(),
                                              {.periodograms = periodograms});
      const auto repeats = static_cast<double>(group.trials());
      estimate.trials += repeats * static_cast<double>(budget.plan.trials());
      estimate.work += repeats * static_cast<double>(group.work);
      estimate.most_work = std::max(estimate.most_work, group.work);
      estimate.seconds += repeats * machine.backend.estimate_seconds(budget.plan);
      Footprint& most = estimate.most;
      most.host_bytes = std::max(most.host_bytes, budget.footprint.host_bytes);
      most.device_bytes = std::max(most.device_bytes, budget.footprint.device_bytes);
      for (Count index = 0; index < std::ssize(group.described); ++index) {
        estimate.ranges.push_back(
            {group.described[index], PeriodogramAxes(budget.plan, index).widths(), group});
      }
    }
    return estimate;
  });
}

}  // namespace pleat
