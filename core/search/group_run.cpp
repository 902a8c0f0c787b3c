#include "search/group_run.hpp"

#include <deque>
#include <future>

#include "base/parallel.hpp"

namespace pleat {
namespace {

class BatchScheduler {
 public:
  explicit BatchScheduler(const GroupRun& run)
      : observation_(run.observation),
        index_(run.group),
        group_(run.observation.groups[run.group]),
        queue_(run.queue),
        found_(run.found),
        plan_(run.plan),
        searcher_(run.searcher),
        spot_check_(run.spot_check),
        footprint_(searcher_.footprint()),
        maker_(run.maker),
        threads_(run.threads),
        stack_(run.stack) {}

  /// Keeps every slot busy: while one batch is searched, the next is uploaded and a third is read.
  void through_slots() {
    std::vector<std::future<Portion>> reads(footprint_.slots);
    const auto start_reading = [&](Count slot) {
      Portion portion = take(footprint_.batch);
      if (portion.trials.empty()) return;
      reads[slot] = std::async(std::launch::async, [this, portion = std::move(portion),
                                                    room = searcher_.samples(slot)]() mutable {
        HostBank bank(room, group_.shape.samples);
        portion.made = maker_.fill(portion.members, bank);
        return std::move(portion);
      });
    };
    for (Count slot = 0; slot < footprint_.slots; ++slot) start_reading(slot);
    for (Count slot = 0; reads[slot].valid(); slot = (slot + 1) % footprint_.slots) {
      Portion portion = reads[slot].get();
      std::vector<SampleScale> scales(portion.made.size());
      std::ranges::transform(portion.made, scales.begin(), &MadeSeries::scale);
      searcher_.upload(slot, scales);
      if (maker_.conditioner().is_idle()) {
        for (const SampleScale& scale : scales) portion.conditioned.push_back({scale});
      } else {
        searcher_.edit(slot, [&](SeriesBank& bank) {
          portion.conditioned = maker_.condition(portion.made, bank);
          std::ranges::transform(portion.conditioned, scales.begin(), &Conditioned::scale);
          return scales;
        });
      }
      launch(slot, portion, {0, std::ssize(portion.trials)});
      if (std::ssize(launched_) == std::min<Count>(2, footprint_.slots)) start_reading(collect());
    }
    while (!launched_.empty()) collect();
  }

  /// Given two banks, fills one while the other is searched.
  void through_banks(std::span<const std::unique_ptr<SeriesBank>> banks, Count rows) {
    const auto policy = banks.size() > 1 ? std::launch::async : std::launch::deferred;
    const auto start_filling = [&](SeriesBank& bank) {
      return std::async(policy, [this, &bank, rows] {
        Portion portion = take(rows);
        if (portion.trials.empty()) return portion;
        portion.made = maker_.fill(portion.members, bank);
        portion.conditioned = maker_.condition(portion.made, bank);
        return portion;
      });
    };
    std::future<Portion> next = start_filling(*banks[0]);
    for (std::size_t turn = 0;; ++turn) {
      const Portion portion = next.get();
      if (portion.trials.empty()) return;
      next = start_filling(*banks[(turn + 1) % banks.size()]);
      search_bank(portion, *banks[turn % banks.size()]);
    }
  }

 private:
  /// Trials, with the series that they need.
  struct Portion {
    std::vector<Count> trials;
    std::vector<Count> rows;     // by trial: its place in `members`
    std::vector<Count> members;  // places in RangeGroup::series
    std::vector<MadeSeries> made;
    std::vector<Conditioned> conditioned;
  };
  struct Launched {
    Count slot;
    std::vector<TrialResult> results;
    std::vector<Conditioned> series;
  };

  [[nodiscard]] Portion take(Count most_series) const {
    Portion portion{.trials = queue_.take(index_, most_series)};
    for (const Count trial : portion.trials) {
      const Count member = trial / std::ssize(group_.motions);
      if (portion.members.empty() || portion.members.back() != member)
        portion.members.push_back(member);
      portion.rows.push_back(std::ssize(portion.members) - 1);
    }
    return portion;
  }

  [[nodiscard]] Motion motion_of(Count trial) const {
    return group_.motions[key_of(group_, trial).motion];
  }

  void search_bank(const Portion& portion, const SeriesBank& bank) {
    Count slot = 0;
    for (Count first = 0; first < std::ssize(portion.trials); first += footprint_.batch) {
      const Interval batch{first, std::min(first + footprint_.batch, std::ssize(portion.trials))};
      std::vector<Draw> draws(batch.size());
      // An orbit's runs may take the host as long as its search takes a GPU.
      parallel_for(batch.size(), group_.motions.size() > 1 ? threads_ : 1, [&](Count i, int) {
        const Count row = portion.rows[batch.begin + i];
        const Frame frame = observation_.frame(group_, group_.series[portion.members[row]]);
        draws[i] = {
            row, portion.conditioned[row].scale,
            resampling_runs(group_.shape, frame, motion_of(portion.trials[batch.begin + i]))};
      });
      searcher_.draw(slot, bank, draws);
      launch(slot, portion, batch);
      slot = (slot + 1) % footprint_.slots;
      if (std::ssize(launched_) == footprint_.slots) collect();
    }
    while (!launched_.empty()) collect();
  }

  void launch(Count slot, const Portion& portion, Interval batch) {
    searcher_.launch(slot);
    Launched& launched = launched_.emplace_back(Launched{slot});
    for (Count i = batch.begin; i < batch.end; ++i) {
      launched.results.push_back({.key = key_of(group_, portion.trials[i]),
                                  .motion = motion_of(portion.trials[i]),
                                  .failure = portion.made[portion.rows[i]].failure});
      launched.series.push_back(portion.conditioned[portion.rows[i]]);
    }
  }

  /// Reports the oldest batch, and returns its slot.
  Count collect() {
    Launched oldest = std::move(launched_.front());
    launched_.pop_front();
    std::vector<SeriesResult> found = searcher_.collect(oldest.slot);
    // A series that could not be made has left whatever was in its place.
    for (std::size_t i = 0; i < found.size(); ++i)
      found[i].flat |= !oldest.results[i].failure.empty();
    std::vector<SampleScale> scales(found.size());
    std::ranges::transform(oldest.series, scales.begin(), &Conditioned::scale);
    spot_check_.offer(plan_, searcher_, oldest.slot, scales, found);
    for (std::size_t i = 0; i < found.size(); ++i) {
      TrialResult& result = oldest.results[i];
      if (result.failure.empty() && found[i].flat) {
        result.failure = flat_message(observation_.file_of(result.key.series), plan_);
      }
      if (result.failure.empty() && stack_) {
        searcher_.add_evidence(oldest.slot, static_cast<Count>(i), found[i],
                               stack_(index_, result.key.series));
      } else if (result.failure.empty()) {
        complete(result, found[i], oldest.series[i]);
      }
      found_(std::move(result));
    }
    return oldest.slot;
  }

  void complete(TrialResult& result, SeriesResult& found, Conditioned& series) {
    calibrate_peaks(found.peaks, series.exposure, series.scale.skew,
                    plan_.settings.threshold.snr_min);
    result.condition = series.condition;
    result.found_lines = std::move(series.lines);
    result.peaks = std::move(found.peaks);
    result.hits = std::move(found.hits);
    for (Peak& peak : result.peaks) peak.range = plan_.ranges[peak.range].range.number;
    for (Hit& hit : result.hits) hit.range = plan_.ranges[hit.range].range.number;
    if (!best_ || result.standing() < *best_) {
      best_ = result.standing();
      result.overview = overview_of(plan_, found, series.scale.skew);
      result.noise = std::move(series.noise);
    }
    result.periodograms = std::move(found.periodograms);
  }

  const Observation& observation_;
  Count index_;
  const RangeGroup& group_;
  TrialQueue& queue_;
  const FoundTrial& found_;
  const Plan& plan_;
  Searcher& searcher_;
  SpotCheck& spot_check_;
  Footprint footprint_;
  SeriesMaker& maker_;
  int threads_;
  const EvidenceTargets& stack_;
  std::deque<Launched> launched_;
  std::optional<std::pair<float, TrialKey>> best_;
};

}  // namespace

void run_group(const GroupRun& run, std::span<const std::unique_ptr<SeriesBank>> banks,
               Count bank_rows) {
  BatchScheduler scheduler(run);
  banks.empty() ? scheduler.through_slots() : scheduler.through_banks(banks, bank_rows);
}

std::string flat_message(const std::string& path, const Plan& plan) {
  return fmt::format("{}: {}", path,
                     plan.is_raw_power() ? "the mean is not positive, so these are not raw powers"
                                         : "the data are constant once detrended");
}

}  // namespace pleat
