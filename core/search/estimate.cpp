#include "search/estimate.hpp"

#include <numeric>

#include "search/budget.hpp"
#include "search/look/first_look.hpp"
#include "search/point_search.hpp"

namespace pleat {

namespace {

constexpr Count kProgramBytes = 24 * kMebibyte;  // its code and its libraries

// Measured on a Xeon beside an H200.
constexpr double kReadRate = 1.2e9;     // bytes a second, for each thread
constexpr double kCleaningRate = 5e8;   // likewise, to measure them as well where there is no GPU
constexpr double kHostAdditions = 8e9;  // a second, for each thread
constexpr double kDeviceAdditions = 6e12;
constexpr double kOpeningSeconds = 0.4;  // of a GPU, with closing it
/// The host's part in the models and the folds, for 2^23 spectra. It goes as their root.
constexpr double kFittingSeconds = 0.85;
/// Of the store, besides the scan's, if there is a bright source.
constexpr double kOtherPasses = 18;

/// Samples a second through the ladder of bursts, by `pleat bench --workload bursts`: for each
/// thread of a Xeon, and on an H100.
constexpr double kHostLadderRate = 5e8;
constexpr double kDeviceLadderRate = 3.8e11;

/// A series climbs the ladder once, under however many motions it is searched.
double ladder_seconds(const Observation& observation, const Machine& machine) {
  if (!observation.bursts) return 0;
  double samples = 0;
  for (const RangeGroup& group : observation.groups) {
    if (!group.is_points())
      samples +=
          static_cast<double>(group.shape.samples) * static_cast<double>(group.series.size());
  }
  return samples / (machine.backend.capacity().is_host ? kHostLadderRate * machine.threads
                                                       : kDeviceLadderRate);
}

/// All but the folding of its series. Those take `banks` fillings.
double filterbank_seconds(const Observation& observation, const Machine& machine, bool is_whole,
                          double banks) {
  const SpectraHeader& header = observation.spectra->header();
  double additions = 0;
  for (const RangeGroup& group : observation.groups) {
    additions += group.dedispersion->additions() * static_cast<double>(group.shape.samples) *
                 static_cast<double>(group.series.size());
  }
  const auto spectra = static_cast<double>(header.observation.shape.samples);
  const double bytes_each = (is_whole ? 1 : kOtherPasses + banks) * spectra *
                            static_cast<double>(header.spectrum_bytes()) / machine.threads;
  const double fitting = kFittingSeconds * std::sqrt(spectra / 0x1p23);
  if (machine.backend.capacity().is_host)
    return fitting + bytes_each / kCleaningRate + additions / kHostAdditions / machine.threads;
  return kOpeningSeconds + fitting + bytes_each / kReadRate + additions / kDeviceAdditions;
}

}  // namespace

Estimate estimate_search(const Observation& observation, const Machine& machine,
                         bool periodograms) {
  return naming_file(observation.files.front(), [&] {
    const ResidualMemory residual = residual_memory(observation, machine);
    Estimate estimate{.reads_again = !residual.is_whole};
    const auto note = [&](const Ledger& ledger, Count kept) {
      const Count in_backend = ledger.leased(Memory::backend) + kept;
      const Count on_device = machine.backend.name() == "opencl" ? in_backend : 0;
      Footprint& most = estimate.most;
      most.host_bytes = std::max(
          most.host_bytes, kProgramBytes + ledger.leased(Memory::host) + in_backend - on_device);
      most.device_bytes = std::max(most.device_bytes, on_device);
    };

    PeakDetector peaks(periodograms);
    const bool subtracts = observation.settings.subtracts();
    Count searcher_bytes = 0;
    double banks = 0;
    Count trials = 0;
    for (const RangeGroup& group : observation.groups) trials += group.trials();
    const Count lanes = lanes_for(observation, machine, trials);
    std::vector<Count> in_lanes;  // bytes, by group
    const auto add = [&](const ScheduledGroup& group, const Plan& plan, double seconds) {
      const auto repeats = static_cast<double>(group.trials());
      estimate.trials += repeats * static_cast<double>(plan.trials());
      estimate.work += repeats * static_cast<double>(group.work);
      estimate.most_work = std::max(estimate.most_work, group.work);
      estimate.seconds += repeats * seconds;
      for (Count index = 0; index < std::ssize(group.described); ++index) {
        estimate.ranges.push_back(
            {group.described[index], PeriodogramAxes(plan, index).widths(), group});
      }
    };
    for (const ScheduledGroup& group : observation.groups) {
      if (group.is_points()) {
        const Plan plan = observation.plan_of(group);
        add(group, plan, point_seconds(plan) / machine.threads);
        Ledger ledger = residual.ledger;
        ledger.lease_some(point_bytes(observation.inputs[group.series[0]].value().sampling),
                          machine.threads);
        note(ledger, 0);
        continue;
      }
      const GroupBudget budget =
          budget_group({observation, group, group.trials(), {&peaks}, subtracts, lanes}, machine);
      if (lanes == 1) note(budget.ledger, 0);
      in_lanes.push_back(budget.ledger.leased(Memory::backend) -
                         residual.ledger.leased(Memory::backend));
      if (budget.bank_rows > 0)
        banks += static_cast<double>(ceil_div(std::ssize(group.series), budget.bank_rows));
      searcher_bytes = std::max(searcher_bytes, budget.searcher_bytes);
      const Plan& plan = budget.searchers.front().plan;
      add(group, plan, machine.backend.estimate_seconds(plan));
    }

    std::ranges::sort(in_lanes, std::greater());
    if (lanes > 1) note(residual.ledger, std::reduce(in_lanes.begin(), in_lanes.begin() + lanes));
    estimate.seconds += ladder_seconds(observation, machine);
    // Series are read while others are searched.
    if (observation.is_filterbank())
      estimate.seconds += filterbank_seconds(observation, machine, residual.is_whole, banks);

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
