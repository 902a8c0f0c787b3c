#include "search/estimate.hpp"

#include "search/budget.hpp"
#include "search/look/first_look.hpp"

namespace pleat {

namespace {

constexpr Count kProgramBytes = 24 * kMebibyte;  // its code and its libraries

/// From one core's measured rates: 1 GB/s to clean, and 8e9 additions a second. A GPU waits only
/// for the host to read.
double dedispersion_seconds(const Observation& observation, const Machine& machine) {
  const SpectraHeader& header = observation.spectra->header();
  double additions = 0;
  for (const RangeGroup& group : observation.groups) {
    additions += group.dedispersion->additions() * static_cast<double>(group.shape.samples) *
                 static_cast<double>(group.series.size());
  }
  const auto bytes =
      static_cast<double>(header.spectrum_bytes() * header.observation.shape.samples);
  const double rate = machine.backend.capacity().is_host ? 8e9 * machine.threads : 1e12;
  return 2 * bytes / 1e9 / machine.threads + additions / rate;
}

}  // namespace

Estimate estimate_search(const Observation& observation, const Machine& machine,
                         bool periodograms) {
  return naming_file(observation.files.front(), [&] {
    const ResidualMemory residual = residual_memory(observation, machine);
    // Series are read while others are searched.
    Estimate estimate{
        .seconds = observation.is_filterbank() ? dedispersion_seconds(observation, machine) : 0,
        .reads_again = !residual.is_whole};
    const auto note = [&](const Ledger& ledger, Count kept) {
      const Count in_backend = ledger.leased(Memory::backend) + kept;
      const Count on_device = machine.backend.name() == "opencl" ? in_backend : 0;
      Footprint& most = estimate.most;
      most.host_bytes = std::max(
          most.host_bytes, kProgramBytes + ledger.leased(Memory::host) + in_backend - on_device);
      most.device_bytes = std::max(most.device_bytes, on_device);
    };

    PeakDetector peaks(periodograms);
    const bool subtracts = observation.settings.subtracts() && !periodograms;
    Count searcher_bytes = 0;
    for (const ScheduledGroup& group : observation.groups) {
      const GroupBudget budget =
          budget_group({observation, group, group.trials(), {&peaks}, subtracts}, machine);
      note(budget.ledger, 0);
      searcher_bytes = std::max(searcher_bytes, budget.searcher_bytes);
      const Plan& plan = budget.searchers.front().plan;
      const auto repeats = static_cast<double>(group.trials());
      estimate.trials += repeats * static_cast<double>(plan.trials());
      estimate.work += repeats * static_cast<double>(group.work);
      estimate.most_work = std::max(estimate.most_work, group.work);
      estimate.seconds += repeats * machine.backend.estimate_seconds(plan);
      for (Count index = 0; index < std::ssize(group.described); ++index) {
        estimate.ranges.push_back(
            {group.described[index], PeriodogramAxes(plan, index).widths(), group});
      }
    }

    // The model stage and the assessment, beside the last searcher.
    ResidualMemory folding = residual;
    if (subtracts || observation.settings.refine.candidates != 0)
      lease_folding(observation, machine, folding);
    note(folding.ledger, searcher_bytes);
    Ledger looking = residual.ledger;
    lease_first_look(observation, looking);
    note(looking, searcher_bytes);
    return estimate;
  });
}

}  // namespace pleat
