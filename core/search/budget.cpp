#include "search/budget.hpp"

#include "residual/recorded_series.hpp"
#include "search/burst_detector.hpp"

namespace pleat {
namespace {

constexpr Count kMostLanes = 5;
/// Of the longest series: the memory in which a lane's batches are still ample, and its banks too.
constexpr Bounds<Count> kRowsForLane{250, 600};

class Budgeter {
 public:
  Budgeter(const GroupWork& work, const Machine& machine)
      : work_(work),
        group_(work.group),
        machine_(machine),
        backend_(machine.backend),
        residual_(residual_memory(work.observation, machine)),
        budget_{.ledger = residual_.ledger},
        row_(bytes_of<float>(group_.shape.samples)),
        series_(series_of(work.trials)),
        // The rounds of a filterbank and its scan can then share one searcher.
        planned_trials_(work.observation.is_filterbank() ? group_.trials() : work.trials),
        // Otherwise the host reads series straight into the one searcher's slots.
        from_bank_(work.observation.is_filterbank() || group_.resamples() ||
                   work.detectors.size() != 1) {}

  GroupBudget make() && {
    ledger().share_rest(work_.lanes);
    const Conditioning what = conditioning_of(work_.observation, group_);
    choose_threads();
    const Count least = plan_searchers();
    choose_conditioner(what, least * std::ssize(budget_.searchers));
    const Count batch =
        lease_searchers(least, Conditioner::bytes(what, budget_.conditioned_at_once));
    if (!from_bank_) budget_.conditioned_at_once = std::min(budget_.conditioned_at_once, batch);
    ledger().lease(Memory::backend, Conditioner::bytes(what, budget_.conditioned_at_once));
    lease_ladder(from_bank_ ? residual_.ample_rows : batch);
    if (from_bank_) lease_banks(batch);
    if (work_.has_sources && !work_.observation.is_filterbank()) {
      budget_.threads = static_cast<int>(
          ledger().lease_some(mending_bytes(work_.observation, group_.series.front(), true),
                              std::min<Count>(budget_.threads, series_)));
    }
    return std::move(budget_);
  }

 private:
  Ledger& ledger() { return budget_.ledger; }

  /// At most.
  [[nodiscard]] Count series_of(Count trials) const {
    return std::min(std::ssize(group_.series), ceil_div(trials, std::ssize(group_.motions)) + 1);
  }

  /// Threads may share one series, unless each needs room for its own.
  void choose_threads() {
    budget_.threads = machine_.threads;
    if (work_.observation.is_filterbank()) return;
    const Count stages = (group_.decimation > 1 ? group_.decimation : 0) + (from_bank_ ? 1 : 0);
    if (stages == 0) return;
    budget_.threads = static_cast<int>(ledger().lease_some(
        stages * row_, std::min<Count>(machine_.threads, std::ssize(group_.series))));
  }

  /// Returns the least bytes that each needs.
  Count plan_searchers() {
    Count least = 0;
    for (const Detector* detector : work_.detectors) {
      SearcherBudget& own = budget_.searchers.emplace_back(
          SearcherBudget{detector->plan(work_.observation, group_), detector->usage()});
      own.plan.machine = machine_.settings;
      own.usage.from_bank = from_bank_;
      own.usage.at_rest = from_bank_ && !group_.resamples();
      own.usage.series = planned_trials_;
      least = std::max(least, round_up(backend_.least_bytes(own.plan, own.usage), kMebibyte));
    }
    return least;
  }

  /// Beside other lanes, each of its many small kernels waits for a large one, so it pays to take
  /// many series at once.
  void choose_conditioner(const Conditioning& what, Count for_searchers) {
    const Count wanted = Conditioner::ample_places(group_.shape, backend_, budget_.threads);
    const Count parts = work_.lanes > 1 ? 3 : residual_.is_whole ? 8 : 12;
    const Count room = std::min((ledger().left(Memory::backend) - for_searchers) / parts,
                                ledger().backend().largest_buffer);
    Count& places = budget_.conditioned_at_once = std::min(wanted, series_of(planned_trials_));
    while (places > 1 && Conditioner::bytes(what, places) > room) places -= ceil_div(places, 16);
  }

  /// With banks, they get a part of what is left or, if they need more, all but one series. Returns
  /// the largest batch.
  Count lease_searchers(Count least, Count for_conditioner) {
    const Count count = std::ssize(budget_.searchers);
    Ledger trial = ledger();
    trial.lease(Memory::backend, for_conditioner + (from_bank_ ? row_ : 0) + count * least);
    const Count left = ledger().left(Memory::backend) - for_conditioner;
    // Each bank that a window on the store fills reads the files again.
    const Count parts = residual_.is_whole ? 2 : 6;
    const Count share = !from_bank_                     ? left
                        : count * least <= left / parts ? left / parts
                        : count * least <= left / 2     ? left / 2
                                                        : left - row_;

    Count batch = 1;
    for (SearcherBudget& own : budget_.searchers) {
      own.plan.machine.memory_mb = share / count / kMebibyte;
      const Footprint footprint = backend_.footprint(own.plan, own.usage);
      const bool has_device = footprint.device_bytes > 0;
      const Count bytes = has_device ? footprint.device_bytes : footprint.host_bytes;
      ledger().lease(Memory::backend, bytes);
      if (has_device) ledger().lease_some(footprint.host_bytes, 1);
      budget_.searcher_bytes += bytes;
      batch = std::max(batch, footprint.batch);
    }
    const auto keeps_hits = [](const Range& own) { return own.method != Method::fourier; };
    if (count > 0 && std::ranges::any_of(group_.ranges, keeps_hits))
      spare_ = share - budget_.searcher_bytes;
    return batch;
  }

  /// Its sums take a fifteenth of the series that it works on.
  void lease_ladder(Count most_rows) {
    LadderJob& job = budget_.ladder = ladder_job(work_.observation, group_, machine_);
    if (job.passes.empty()) return;
    const Count left = std::max<Count>(ledger().left(Memory::backend) - (from_bank_ ? row_ : 0), 0);
    const Count wanted = ledger().backend().is_host ? machine_.threads : most_rows;
    job.rows_at_once = std::max<Count>(1, std::min({left / 16 / job.row_bytes(), wanted, series_}));
    ledger().lease(Memory::backend, std::min(left, job.rows_at_once * job.row_bytes()));
  }

  void lease_banks(Count batch) {
    const Capacity& capacity = ledger().backend();
    const Count room = std::max<Count>(1, (ledger().left(Memory::backend) - spare_) / row_);
    const Count ample =
        residual_.is_whole ? std::min(series_, std::max(residual_.ample_rows, 4 * batch)) : series_;
    // On a device, one bank is filled while the other is searched.
    budget_.banks = !capacity.is_host && residual_.is_whole && series_ > ample && room >= 2 ? 2 : 1;
    budget_.bank_rows =
        std::max<Count>(1, std::min({ample, room / budget_.banks, capacity.largest_buffer / row_}));
    ledger().lease(Memory::backend, budget_.banks * budget_.bank_rows * row_);
  }

  const GroupWork& work_;
  const RangeGroup& group_;
  const Machine& machine_;
  const Backend& backend_;
  ResidualMemory residual_;
  GroupBudget budget_;
  Count row_;             // bytes
  Count series_;          // that the trials are of
  Count planned_trials_;  // that the conditioner and the searchers are sized for
  bool from_bank_;
  Count spare_ = 0;  // bytes of the searchers' share, for when their hits need more
};

}  // namespace

Count lanes_for(const Observation& observation, const Machine& machine, Count trials) {
  if (!observation.is_filterbank() || machine.backend.capacity().is_host) return 1;
  const ResidualMemory memory = residual_memory(observation, machine);
  Count longest = 0;
  for (const RangeGroup& group : observation.groups)
    longest = std::max(longest, group.shape.samples);
  // A short series may still take a large searcher.
  const Count ample =
      std::max(bytes_of<float>(std::min(kRowsForLane.min + trials / 4, kRowsForLane.max) * longest),
               4096 * kMebibyte);
  const Count most = memory.is_whole ? std::min(kMostLanes, std::ssize(observation.groups)) : 1;
  return std::max<Count>(1, std::min(memory.ledger.left(Memory::backend) / ample, most));
}

GroupBudget budget_group(const GroupWork& work, const Machine& machine) {
  return Budgeter(work, machine).make();
}

}  // namespace pleat
