#include "search/group_run.hpp"

#include <deque>
#include <future>
#include <numeric>

#include "base/parallel.hpp"

namespace pleat {
namespace {

template <typename Series>
std::vector<SampleScale> scales_of(const Series& series) {
  std::vector<SampleScale> scales;
  scales.reserve(series.size());
  for (const auto& own : series) scales.push_back(own.scale);
  return scales;
}

/// A detector describes each trial that is the best so far, which takes long.
std::vector<Count> best_first(std::span<const SeriesResult> found) {
  std::vector<Count> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  const auto best = std::ranges::max_element(order, {}, [&](Count i) {
    return found[i].peaks.empty() ? 0 : std::ranges::max(found[i].peaks, {}, &Peak::snr).snr;
  });
  if (best != order.end()) std::rotate(order.begin(), best, best + 1);
  return order;
}

class BatchScheduler {
 public:
  explicit BatchScheduler(const GroupRun& run)
      : run_(run),
        observation_(run.residual.observation()),
        group_(observation_.groups[run.group]),
        sentinels_(run.residual, group_, run.conditioner, run.sentinels,
                   run.is_round ? 0 : run.queue.wanted(run.group)) {}

  /// Keeps every slot busy: while one batch is searched, the next is uploaded and a third is read.
  void through_slots() {
    const ReadyDetector& only = run_.detectors.front();
    Searcher& searcher = only.searcher;
    const Footprint footprint = searcher.footprint();
    std::vector<std::future<Trials>> reads(footprint.slots);
    const auto start_reading = [&](Count slot) {
      Trials trials = take(footprint.batch);
      if (trials->results.empty()) return;
      reads[slot] = std::async(std::launch::async, [this, trials, room = searcher.samples(slot)] {
        HostBank bank(room, group_.shape.samples);
        trials->made = run_.residual.fill(group_, trials->members, bank, run_.threads);
        return trials;
      });
    };

    for (Count slot = 0; slot < footprint.slots; ++slot) start_reading(slot);
    for (Count slot = 0; reads[slot].valid(); slot = (slot + 1) % footprint.slots) {
      const Trials trials = reads[slot].get();
      searcher.upload(slot, scales_of(trials->made));
      if (run_.conditioner.is_idle() && !run_.bursts) {
        for (const MadeSeries& own : trials->made) trials->conditioned.push_back({own.scale});
      } else {
        searcher.edit(slot, [&](SeriesBank& bank) {
          find_bursts(*trials, bank);
          trials->conditioned = condition(run_.conditioner, trials->made, bank);
          return scales_of(trials->conditioned);
        });
      }
      launch({only, slot, trials, {0, std::ssize(trials->results)}});
      if (std::ssize(launched_) == std::min<Count>(2, footprint.slots)) start_reading(collect());
    }
    while (!launched_.empty()) collect();
  }

  /// Given two banks, fills one while the other is searched.
  void through_banks(std::span<const std::unique_ptr<SeriesBank>> banks, Count rows) {
    const auto policy = banks.size() > 1 ? std::launch::async : std::launch::deferred;
    const auto start_filling = [&](SeriesBank& bank) {
      return std::async(policy, [this, &bank, rows] {
        Trials trials = take(rows);
        if (trials->results.empty()) return trials;
        sentinels_.measure_about(trials->members, bank, rows);
        trials->made = run_.residual.fill(group_, trials->members, bank, run_.threads);
        find_bursts(*trials, bank);
        trials->conditioned = sentinels_.condition(trials->members, trials->made, bank);
        return trials;
      });
    };
    std::future<Trials> next = start_filling(*banks[0]);
    for (std::size_t turn = 0;; ++turn) {
      const Trials trials = next.get();
      if (trials->results.empty()) return;
      next = start_filling(*banks[(turn + 1) % banks.size()]);
      for (const ReadyDetector& detector : run_.detectors)
        search_bank(detector, trials, *banks[turn % banks.size()]);
    }
  }

 private:
  /// Trials, with the series that they need.
  struct TrialSet {
    std::vector<TrialResult> results;
    std::vector<Count> rows;     // by trial: its place in `members`
    std::vector<Count> members;  // places in RangeGroup::series
    std::vector<MadeSeries> made;
    std::vector<Conditioned> conditioned;
  };
  using Trials = std::shared_ptr<TrialSet>;

  struct Launched {
    const ReadyDetector& ready;
    Count slot;
    Trials trials;
    Interval batch;
  };

  [[nodiscard]] Trials take(Count most_series) const {
    auto trials = std::make_shared<TrialSet>();
    for (const Count trial : run_.queue.take(run_.group, most_series)) {
      const Count member = trial / std::ssize(group_.motions);
      if (trials->members.empty() || trials->members.back() != member)
        trials->members.push_back(member);
      trials->rows.push_back(std::ssize(trials->members) - 1);
      const TrialKey key = key_of(group_, trial);
      trials->results.push_back({key, group_.motions[key.motion]});
    }
    return trials;
  }

  void find_bursts(TrialSet& trials, const SeriesBank& bank) const {
    const auto wants = [&](const TrialResult& own) { return own.key.motion == 0 || run_.is_round; };
    if (!run_.bursts || std::ranges::none_of(trials.results, wants)) return;
    const auto hits = run_.bursts->hits_in(bank, group_, trials.members, scales_of(trials.made));
    for (std::size_t i = 0; i < trials.results.size(); ++i) {
      if (wants(trials.results[i])) trials.results[i].burst_hits = hits[trials.rows[i]];
    }
  }

  void search_bank(const ReadyDetector& ready, const Trials& trials, const SeriesBank& bank) {
    const Footprint footprint = ready.searcher.footprint();
    const Count count = std::ssize(trials->results);
    // An orbit's runs may take the host as long as its search takes a GPU.
    const int threads = group_.motions.size() > 1 ? run_.residual.machine().threads : 1;
    for (Count first = 0, slot = 0; first < count; first += footprint.batch) {
      const Interval batch{first, std::min(first + footprint.batch, count)};
      std::vector<RowToResample> rows(batch.size());
      parallel_for(batch.size(), threads, [&](Count i, int) {
        const Count row = trials->rows[first + i];
        const TrialResult& own = trials->results[first + i];
        rows[i] = {
            row, trials->conditioned[row].scale,
            resampling_runs(group_.shape, observation_.frame(group_, own.key.series), own.motion)};
      });
      ready.searcher.resample(slot, bank, rows);
      launch({ready, slot, trials, batch});
      slot = (slot + 1) % footprint.slots;
      if (std::ssize(launched_) == footprint.slots) collect();
    }
    while (!launched_.empty()) collect();
  }

  void launch(Launched launched) {
    launched.ready.searcher.launch(launched.slot);
    launched_.push_back(std::move(launched));
  }

  /// Hands the oldest batch to its detector, and reports it if that is the last. Returns its slot.
  Count collect() {
    const auto [ready, slot, trials, batch] = std::move(launched_.front());
    launched_.pop_front();
    std::vector<SeriesResult> found = ready.searcher.collect(slot);
    std::vector<SampleScale> scales;
    for (Count i = 0; i < batch.size(); ++i) {
      const Count row = trials->rows[batch.begin + i];
      scales.push_back(trials->conditioned[row].scale);
      // A series that could not be made has left whatever was in its place.
      found[i].flat |= !trials->made[row].failure.empty();
    }
    run_.spot_check.offer(ready.plan, ready.searcher, slot, scales, found);

    for (const Count i : best_first(found)) {
      const Count row = trials->rows[batch.begin + i];
      TrialResult& result = trials->results[batch.begin + i];
      if (!trials->made[row].failure.empty()) {
        result.failure = trials->made[row].failure;
      } else if (found[i].flat) {
        result.failure = flat_message(observation_.file_of(result.key.series), ready.plan);
      } else {
        ready.detector.take({ready.searcher, ready.plan, run_.machine, run_.group, slot, i,
                             trials->conditioned[row], found[i]},
                            result);
      }
      if (&ready == &run_.detectors.back()) run_.found(std::move(result));
    }
    return slot;
  }

  const GroupRun& run_;
  const Observation& observation_;
  const RangeGroup& group_;
  Sentinels sentinels_;
  std::deque<Launched> launched_;
};

}  // namespace

void run_group(const GroupRun& run, std::span<const std::unique_ptr<SeriesBank>> banks,
               Count bank_rows) {
  BatchScheduler scheduler(run);
  banks.empty() ? scheduler.through_slots() : scheduler.through_banks(banks, bank_rows);
  for (const ReadyDetector& ready : run.detectors) ready.searcher.finish();
}

std::vector<Conditioned> condition(Conditioner& conditioner, std::span<const MadeSeries> made,
                                   SeriesBank& bank) {
  return conditioner.apply(bank, scales_of(made));
}

std::string flat_message(const std::string& path, const Plan& plan) {
  return fmt::format("{}: {}", path,
                     plan.is_raw_power() ? "the mean is not positive, so these are not raw powers"
                                         : "the data are constant once detrended");
}

}  // namespace pleat
