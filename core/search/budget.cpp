#include "search/budget.hpp"

#include "backend/conditioner.hpp"
#include "base/memory.hpp"

namespace pleat {
namespace {

/// Sets the threads that make series, and returns the host bytes that they take.
Count budget_threads(const Observation& observation, const RangeGroup& group,
                     const Machine& machine, const SourceMemory& source, GroupBudget& budget) {
  const Count filter_bytes = Conditioner::thread_bytes(conditioning_of(observation, group));
  const bool holds_row = filter_bytes > 0 || (budget.usage.from_bank && source.makes_on_host);
  const Count each = (holds_row ? bytes_of<float>(group.shape.samples) : 0) +
                     std::max(observation.source->bytes_per_thread(group), filter_bytes);
  const Count host = memory_budget(machine.settings.memory_mb, host_memory());
  require_memory(each, host, "host");
  // Threads may share one series, unless each needs room for its own.
  const Count useful =
      each == 0 ? machine.threads : std::min<Count>(machine.threads, std::ssize(group.series));
  budget.threads = static_cast<int>(std::clamp<Count>(host / 4 / (each + 1), 1, useful));
  return budget.threads * each;
}

/// Sets how many series are conditioned together, and returns the back end's bytes for that.
Count budget_conditioner(const Conditioning& what, const Machine& machine, Count series, Count room,
                         GroupBudget& budget) {
  const Count each = Conditioner::place_bytes(what);
  const Count wanted = Conditioner::ample_places(what, machine.backend, budget.threads);
  const Count fitting = std::min(room / 8, machine.backend.capacity().largest_buffer) / (each + 1);
  budget.conditioned_at_once = std::max<Count>(1, std::min({wanted, series, fitting}));
  return budget.conditioned_at_once * each;
}

}  // namespace

GroupBudget budget_group(const Observation& observation, const RangeGroup& group,
                         const Machine& machine, const SourceMemory& source, Count trials,
                         const Usage& wanted) {
  const Backend& backend = machine.backend;
  const Conditioning conditioning = conditioning_of(observation, group);
  const bool from_bank = !source.makes_on_host || group.resamples() || conditioning.is_filtered();
  // The looks at spectra and their search can then share one searcher.
  const Count searched = source.makes_on_host ? trials : group.trials();
  GroupBudget budget{.plan = observation.plan_of(group),
                     .usage = {.series = searched,
                               .periodograms = wanted.periodograms,
                               .envelopes = wanted.envelopes,
                               .from_bank = from_bank}};
  budget.plan.machine = machine.settings;
  const Count making = budget_threads(observation, group, machine, source, budget);
  const Capacity capacity = backend.capacity();
  const Count row = bytes_of<float>(group.shape.samples);
  const Count total = memory_budget(machine.settings.memory_mb, capacity.bytes);
  const Count series =
      std::min(std::ssize(group.series), ceil_div(trials, std::ssize(group.motions)) + 1);
  const Count passes =
      budget_conditioner(conditioning, machine, series, total - source.bytes, budget);
  const auto count_in = [&](Count bytes) {
    (budget.footprint.device_bytes > 0 ? budget.footprint.device_bytes
                                       : budget.footprint.host_bytes) += bytes;
  };
  if (!from_bank) {
    if (passes > 0) {
      require_memory(passes + round_up(backend.least_bytes(budget.plan, budget.usage), kMebibyte),
                     total, capacity.is_host ? "host" : "device");
      // Without a limit, the quarter of the memory that is left aside has room for a little.
      if (machine.settings.memory_mb || passes > total / 8)
        budget.plan.machine.memory_mb = (total - passes) / kMebibyte;
    }
    budget.footprint = backend.footprint(budget.plan, budget.usage);
    budget.conditioned_at_once = std::min(budget.conditioned_at_once, budget.footprint.batch);
    count_in(budget.conditioned_at_once * Conditioner::place_bytes(conditioning));
    return budget;
  }

  const Count taken = source.bytes + passes + (capacity.is_host ? making : 0);
  require_memory(taken + 2 * row, total, capacity.is_host ? "host" : "device");

  // The searcher gets half of what is left or, if it needs more, all but one series.
  Count share = 0;
  if (!group.ranges.empty()) {
    const Count half = (total - taken) / 2;
    const bool will_do =
        round_up(backend.least_bytes(budget.plan, budget.usage), kMebibyte) <= half;
    share = will_do ? half : total - taken - row;
    budget.plan.machine.memory_mb = share / kMebibyte;
    budget.footprint = backend.footprint(budget.plan, budget.usage);
  }

  const Count room = std::max<Count>(1, (total - taken - share) / row);
  const Count ample =
      source.is_whole ? std::min(series, std::max(source.ample_rows, 4 * budget.footprint.batch))
                      : series;
  // On a device, one bank is filled while the other is searched.
  budget.banks = !capacity.is_host && source.is_whole && series > ample && room >= 2 ? 2 : 1;
  budget.bank_rows =
      std::max<Count>(1, std::min({ample, room / budget.banks, capacity.largest_buffer / row}));

  count_in(source.bytes + passes + budget.banks * budget.bank_rows * row);
  budget.footprint.host_bytes +=
      making + (budget.footprint.device_bytes > 0 ? source.staging_bytes : 0);
  return budget;
}

}  // namespace pleat
