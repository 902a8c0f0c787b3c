#include "backend/cpu/ffa/ffa_search.hpp"

#include <algorithm>
#include <set>

#include "backend/cpu/ffa/ffa_schedule.hpp"
#include "backend/cpu/ffa/ffa_scoring.hpp"
#include "backend/cpu/ffa/half_screen.hpp"
#include "backend/cpu/ffa/half_stage.hpp"
#include "backend/cpu/prepared_series.hpp"
#include "backend/host_peaks.hpp"
#include "base/parallel.hpp"

namespace pleat::cpu {
namespace {

/// What every series needs to know of one range.
struct RangeTables {
  Boxcars boxcars;
  std::vector<BoxcarNoise> noise;  // by stage
  bool tries_half = false;
};

/// What a series has shown in one range.
struct Findings {
  std::vector<float> floor_samples;
  std::vector<std::vector<Crossing>> crossings;  // by thread
};

bool tries_half(const Plan& plan, const RangePlan& range) {
  const Precision faster = half_tree_is_faster() ? Precision::half : Precision::single;
  return plan.machine.cpu.precision.value_or(faster) == Precision::half &&
         std::ranges::all_of(range.ffa.transforms, [](const Transform& transform) {
           return transform.bins >= kFewestHalfBins;
         });
}

Count scratch_bytes_per_thread(const Plan& plan) {
  Count bytes = 0;
  for (const RangePlan& range : plan.ranges) {
    for (const Transform& transform : range.ffa.transforms) {
      bytes =
          std::max(bytes, bytes_of<float>(fold_scratch_size(transform, range.ffa.widths.back())));
    }
    if (!tries_half(plan, range)) continue;
    for (const Transform& transform : range.ffa.transforms) {
      bytes = std::max(bytes, bytes_of<std::int16_t>(HalfShape(transform).scratch_values()));
    }
  }
  return bytes;
}

Count most_entries(const std::vector<Round>& rounds) {
  return std::ranges::max_element(rounds, {}, &Round::entries)->entries + kBlock;
}

struct Workspace {
  PreparedSeries series;
  std::vector<std::uint32_t> sums;
  Scratch<std::byte> scratch;
  std::vector<Findings> findings;  // by range
};

class FfaSearch : public MethodSearch {
 public:
  FfaSearch(const Plan& plan, const Usage& usage, const Layout& layout)
      : plan_(plan),
        usage_(usage),
        threads_(layout.threads),
        work_(static_cast<double>(plan.work())),
        scratch_bytes_(scratch_bytes_per_thread(plan)),
        rounds_(make_rounds(plan, layout)) {
    for (const Round& round : rounds_) tasks_.push_back(make_tasks(plan, round, threads_));
    std::vector<Findings> findings;
    for (const RangePlan& range : plan.ranges) {
      tables_.push_back(
          {Boxcars(range.ffa.widths),
           boxcar_noise(range.ffa, plan.settings.score.scale, layout.workspaces * threads_),
           tries_half(plan, range)});
      findings.push_back({std::vector<float>(range.floor.trials.size() * range.ffa.widths.size()),
                          std::vector<std::vector<Crossing>>(threads_)});
    }
    for (int i = 0; i < layout.workspaces; ++i) {
      workspaces_.push_back({PreparedSeries(plan, threads_),
                             std::vector<std::uint32_t>(most_entries(rounds_)),
                             Scratch<std::byte>(threads_ * scratch_bytes_), findings});
    }
  }

  SeriesResult search(std::span<const float> samples, const SampleScale& scale,
                      int workspace) override {
    Workspace& space = workspaces_[workspace];
    SeriesResult result;
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      for (auto& crossings : space.findings[range].crossings) crossings.clear();
      if (usage_.periodograms) {
        result.periodograms.emplace_back(PeriodogramAxes(plan_, range).size());
      }
    }
    for (Count index = 0; index < std::ssize(rounds_); ++index) {
      const Round& round = rounds_[index];
      if (index == 0 || round.detrend != rounds_[index - 1].detrend) {
        const ScopedSpan span(usage_.timeline, "detrend", bytes_of<float>(std::ssize(samples)));
        if (!space.series.measure(samples, scale, round.detrend)) return {.flat = true};
      }
      fold_in_single(round, fold_in_half(round, tasks_[index], space, result), space, result);
    }
    result.peaks = find_peaks(space.findings, scale.skew);
    for (const Findings& found : space.findings)
      result.floor_samples.push_back(found.floor_samples);
    return result;
  }

 private:
  [[nodiscard]] const Transform& transform_of(const Round& round, const FoldTask& task) const {
    return plan_.ranges[round.places[task.place].range].ffa.transforms[task.transform];
  }

  /// Gives every place its sums, but fills in only those that the tasks fold.
  std::vector<StageSums> integrate(const Round& round, std::span<const FoldTask> tasks,
                                   Precision precision, Workspace& space) const {
    std::vector<Count> places;
    for (const FoldTask& task : tasks) places.push_back(task.place);
    std::ranges::sort(places);
    places.erase(std::unique(places.begin(), places.end()), places.end());

    std::vector<StageSums> wanted;
    Count entries = 0;
    for (const Count index : places) {
      const StagePlace& place = round.places[index];
      const FfaTrials& trials = plan_.ranges[place.range].ffa;
      const BoxcarNoise& noise = tables_[place.range].noise[place.stage];
      wanted.push_back({.stage = &trials.stages[place.stage],
                        .longest_row = trials.transforms[place.transforms.end - 1].bins,
                        .sums = &space.sums[place.offset],
                        .unit = precision == Precision::half ? half_stage_unit(noise) : 0,
                        .dithered = precision == Precision::half});
      entries += wanted.back().stage->samples;
    }
    const ScopedSpan span(usage_.timeline, "downsample",
                          bytes_of<float>(plan_.shape.samples + entries));
    space.series.integrate(wanted);
    std::vector<StageSums> stages(round.places.size());
    for (Count i = 0; i < std::ssize(places); ++i) stages[places[i]] = wanted[i];
    return stages;
  }

  /// Returns the tasks that are left for single precision: all those of any transform that did not
  /// fit, so that it does not matter how the transform was cut.
  std::vector<FoldTask> fold_in_half(const Round& round, const std::vector<FoldTask>& all_tasks,
                                     Workspace& space, SeriesResult& result) const {
    std::vector<FoldTask> tasks;
    std::vector<FoldTask> left;
    for (const FoldTask& task : all_tasks) {
      (tables_[round.places[task.place].range].tries_half ? tasks : left).push_back(task);
    }
    if (tasks.empty()) return left;

    const std::vector<StageSums> stages = integrate(round, tasks, Precision::half, space);
    const ScopedSpan span(usage_.timeline, "fold and score");
    std::vector<const std::int16_t*> samples(stages.size());
    parallel_for(std::ssize(stages), threads_, [&](Count place, int) {
      if (stages[place].stage != nullptr) samples[place] = narrow_stage(stages[place]);
    });
    std::vector<char> fitted(tasks.size());
    parallel_for(std::ssize(tasks), threads_, [&](Count number, int thread) {
      const FoldTask& task = tasks[number];
      if (samples[task.place] == nullptr) return;
      const HalfJob job{.samples = samples[task.place],
                        .shape = HalfShape(transform_of(round, task)),
                        .shifts = task.shifts,
                        .scratch = scratch<std::int16_t>(space, thread)};
      const double unit = stages[task.place].unit / job.shape.total_gain();
      if (!fold_and_score(job, scoring(round, task, unit, thread, space, result))) return;
      fitted[number] = 1;
      report_progress(round, task);
    });

    std::set<const Transform*> overflowed;
    for (Count number = 0; number < std::ssize(tasks); ++number) {
      if (fitted[number] == 0) overflowed.insert(&transform_of(round, tasks[number]));
    }
    for (Count number = 0; number < std::ssize(tasks); ++number) {
      if (overflowed.contains(&transform_of(round, tasks[number]))) {
        left.push_back(tasks[number]);
        left.back().counted = fitted[number] != 0;
      } else {
        result.precision = Precision::half;
      }
    }
    if (!overflowed.empty()) forget_crossings(overflowed, space.findings);
    return left;
  }

  void forget_crossings(const std::set<const Transform*>& transforms,
                        std::vector<Findings>& findings) const {
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      for (std::vector<Crossing>& crossings : findings[range].crossings) {
        std::erase_if(crossings, [&](const Crossing& crossing) {
          return transforms.contains(&plan_.ranges[range].ffa.transform_of(crossing.trial));
        });
      }
    }
  }

  void fold_in_single(const Round& round, const std::vector<FoldTask>& tasks, Workspace& space,
                      SeriesResult& result) const {
    if (tasks.empty()) return;
    const std::vector<StageSums> stages = integrate(round, tasks, Precision::single, space);
    const ScopedSpan span(usage_.timeline, "fold and score");
    parallel_for(std::ssize(tasks), threads_, [&](Count number, int thread) {
      const FoldTask& task = tasks[number];
      const Transform& transform = transform_of(round, task);
      const FoldJob job{.sums = stages[task.place].sums,
                        .bins = transform.bins,
                        .rows = transform.rows,
                        .shifts = task.shifts,
                        .overhang = plan_.ranges[round.places[task.place].range].ffa.widths.back(),
                        .scratch = scratch<float>(space, thread)};
      fold_and_score(job, scoring(round, task, stages[task.place].unit, thread, space, result));
      if (!task.counted) report_progress(round, task);
    });
  }

  template <typename T>
  [[nodiscard]] T* scratch(const Workspace& space, int thread) const {
    return reinterpret_cast<T*>(space.scratch.data() + thread * scratch_bytes_);
  }

  Scoring scoring(const Round& round, const FoldTask& task, double unit, int thread,
                  Workspace& space, SeriesResult& result) const {
    const StagePlace& place = round.places[task.place];
    Findings& findings = space.findings[place.range];
    return {
        .range = &plan_.ranges[place.range],
        .transform = &transform_of(round, task),
        .boxcars = &tables_[place.range].boxcars,
        .noise = tables_[place.range].noise[place.stage],
        .unit = unit,
        .snr_min = plan_.settings.threshold.least_snr(),
        .periodogram = usage_.periodograms ? result.periodograms[place.range] : std::span<float>(),
        .floor_samples = findings.floor_samples,
        .crossings = &findings.crossings[thread]};
  }

  void report_progress(const Round& round, const FoldTask& task) const {
    if (!usage_.progress) return;
    usage_.progress(static_cast<double>(task.shifts.size() * transform_of(round, task).bins) /
                    work_);
  }

  /// The best crossing of each trial that is over the floor; no other can become a peak.
  [[nodiscard]] std::vector<Peak> best_hits(Count range, std::span<const Crossing> crossings,
                                            const NoiseFloor& floor) const {
    const FfaTrials& trials = plan_.ranges[range].ffa;
    std::vector<Peak> hits;
    for (std::size_t i = 0; i < crossings.size();) {
      const Count trial = crossings[i].trial;
      const double frequency = 1 / trials.period(trial);
      const Crossing* best = nullptr;
      for (; i < crossings.size() && crossings[i].trial == trial; ++i) {
        const Crossing& crossing = crossings[i];
        if (best != nullptr && crossing.snr <= best->snr) continue;
        if (crossing.snr >= floor.at(frequency, crossing.width_index)) best = &crossing;
      }
      if (best == nullptr) continue;
      hits.push_back(trials.peak(range, trial, best->width_index, best->first_bin, best->snr));
    }
    return hits;
  }

  [[nodiscard]] std::vector<Peak> find_peaks(const std::vector<Findings>& findings,
                                             double skew) const {
    const ScopedSpan span(usage_.timeline, "peaks");
    std::vector<Peak> peaks;
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      const Findings& found = findings[range];
      if (std::ranges::all_of(found.crossings, &std::vector<Crossing>::empty)) continue;
      const NoiseFloor floor(plan_.ranges[range].floor, found.floor_samples,
                             std::ssize(plan_.ranges[range].ffa.widths),
                             plan_.least_snrs(range, skew));
      std::vector<std::vector<Peak>> lists(threads_);
      parallel_for(threads_, threads_, [&](Count list, int) {
        lists[list] = best_hits(range, found.crossings[list], floor);
      });
      std::vector<Peak> hits;
      for (const std::vector<Peak>& list : lists) hits.insert(hits.end(), list.begin(), list.end());
      const std::vector<Peak> grouped = group_hits(std::move(hits), plan_.peak_radius());
      peaks.insert(peaks.end(), grouped.begin(), grouped.end());
    }
    return peaks;
  }

  const Plan& plan_;
  const Usage& usage_;
  int threads_;
  double work_;
  Count scratch_bytes_;  // for each thread
  std::vector<Round> rounds_;
  std::vector<std::vector<FoldTask>> tasks_;  // by round
  std::vector<RangeTables> tables_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

Count ffa_search_bytes(const Plan& plan, const Layout& layout) {
  Count tasks = 0;
  Count floor_samples = 0;
  Count half_bytes = 0;  // of the lists of tasks by precision, and each thread's scored profile
  for (const RangePlan& range : plan.ranges) {
    if (tries_half(plan, range)) {
      const Count bins = std::ranges::max(range.ffa.transforms, {}, &Transform::bins).bins;
      half_bytes +=
          2 * bytes_of<FoldTask>(std::ssize(range.ffa.transforms)) +
          layout.threads * bytes_of<float>(integrated_size(bins, range.ffa.widths.back()));
    }
    tasks += std::ssize(range.ffa.transforms);
    floor_samples += std::ssize(range.floor.trials) * std::ssize(range.ffa.widths);
  }
  const Count workspace = PreparedSeries::bytes(plan, layout.threads) +
                          bytes_of<std::uint32_t>(most_entries(make_rounds(plan, layout))) +
                          layout.threads * scratch_bytes_per_thread(plan) +
                          bytes_of<float>(floor_samples) + half_bytes;
  return bytes_of<FoldTask>(tasks) + layout.workspaces * workspace;
}

std::unique_ptr<MethodSearch> make_ffa_search(const Plan& plan, const Usage& usage,
                                              const Layout& layout) {
  return std::make_unique<FfaSearch>(plan, usage, layout);
}

}  // namespace pleat::cpu
