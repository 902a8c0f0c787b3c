#include "search/lane.hpp"

#include "search/group_run.hpp"

namespace pleat {
namespace {

constexpr Count kFewestSharedTrials = 512;  // for each lane; fewer would not repay its setting up

}  // namespace

GroupRota::GroupRota(const Observation& observation, const TrialQueue& queue, Count lanes)
    : lanes_(lanes), sentinels_(observation.groups.size()) {
  for (Count group = 0; group < std::ssize(observation.groups); ++group) {
    const Count trials = queue.wanted(group);
    if (trials == 0 || observation.groups[group].is_points()) continue;
    const double share = static_cast<double>(trials) *
                         static_cast<double>(observation.groups[group].work) / queue.work();
    const Count sharers = std::min<Count>(std::llround(share * static_cast<double>(lanes)),
                                          trials / kFewestSharedTrials);
    turns_.insert(turns_.end(), std::max<Count>(sharers, 1), group);
  }
}

std::optional<Count> GroupRota::take() {
  const Count turn = next_++;
  return turn < std::ssize(turns_) ? std::optional(turns_[turn]) : std::nullopt;
}

void Lane::run(const TrialJob& job, Count machine_index, GroupRota& rota) {
  const Residual residual = job.residual.on(machine_index);
  const Observation& observation = residual.observation();
  const Machine& machine = residual.machine();
  spot_check_.resume();
  prepared_.resize(job.detectors.size());
  while (const std::optional<Count> turn = rota.take()) {
    const Count index = *turn;
    const ScheduledGroup& group = observation.groups[index];
    const double work = static_cast<double>(group.work) / static_cast<double>(job.detectors.size());
    progress_ = [&job, work](double trials) { job.progress(trials * work); };

    std::optional<Conditioner> conditioner;
    std::vector<ReadyDetector> ready;
    std::vector<std::unique_ptr<SeriesBank>> banks;
    std::optional<GroupBudget> budget;
    std::optional<BurstDetector> bursts;
    try {
      budget = budget_group({observation, group, job.queue.wanted(index), job.detectors,
                             !residual.subtraction().sources.empty(), rota.lanes()},
                            machine);
      for (SearcherBudget& own : budget->searchers) {
        own.usage.timeline = machine.timeline;
        if (job.progress) own.usage.progress = [this](double trials) { progress_(trials); };
        const Prepared& prepared = prepare(ready.size(), std::move(own));
        ready.push_back({*job.detectors[ready.size()], prepared.plan, *prepared.searcher});
      }
      if (!budget->ladder.passes.empty())
        bursts.emplace(burst_finder(machine), budget->ladder, residual);
      // This may wait for the store, which a device fills while the searchers are made.
      conditioner.emplace(&backend_, residual.conditioning(group), budget->conditioned_at_once,
                          budget->threads, machine.timeline);
      banks.resize(budget->banks);
      for (auto& bank : banks) bank = backend_.make_bank(budget->bank_rows, group.shape.samples);
    } catch (const InputError& error) {
      if (observation.is_filterbank()) throw;
      for (std::vector<Count> trials; !(trials = job.queue.take(index, 1)).empty();) {
        const TrialKey key = key_of(group, trials.front());
        job.found({key, {}, fmt::format("{}: {}", observation.file_of(key.series), error.what())});
      }
      continue;
    }

    try {
      naming_file(observation.file_of(group.series.front()), [&] {
        run_group({residual, machine_index, index, job.queue, *conditioner, rota.sentinels(index),
                   ready, bursts, spot_check_, job.found, budget->threads, job.is_round},
                  banks, budget->bank_rows);
      });
    } catch (...) {
      drop_searchers();  // they may have batches under way
      throw;
    }
  }
}

BurstFinder& Lane::burst_finder(const Machine& machine) {
  const std::pair setup(machine.settings.opencl, machine.timeline);
  if (std::exchange(finder_setup_, setup) != setup || !burst_finder_) {
    burst_finder_.reset();
    burst_finder_ = backend_.make_burst_finder(setup.first, setup.second);
  }
  return *burst_finder_;
}

const Lane::Prepared& Lane::prepare(std::size_t detector, SearcherBudget budget) {
  auto& [plan, usage] = budget;
  PlanKey key{.settings = plan.settings,
              .machine = plan.machine,
              .shape = plan.shape,
              .series = usage.series,
              .periodograms = usage.periodograms,
              .envelopes = usage.envelopes,
              .from_bank = usage.from_bank,
              .at_rest = usage.at_rest,
              .timed = usage.timeline != nullptr,
              .watched = static_cast<bool>(usage.progress)};
  for (const RangePlan& part : plan.ranges) key.ranges.push_back(part.range);
  std::unique_ptr<Prepared>& own = prepared_[detector];
  if (own && own->key == key) return *own;
  own.reset();
  auto fresh = std::make_unique<Prepared>(Prepared{std::move(key), std::move(plan)});
  fresh->searcher = backend_.prepare(fresh->plan, usage);
  return *(own = std::move(fresh));
}

}  // namespace pleat
