#include "backend/cpu/direct/direct_search.hpp"

#include <algorithm>

#include "backend/cpu/direct/strided_fold.hpp"
#include "backend/cpu/prepared_series.hpp"
#include "backend/host_peaks.hpp"
#include "base/parallel.hpp"
#include "plan/direct/significance.hpp"

namespace pleat::cpu {
namespace {

/// Neighbouring trials go through the series together, so that each stretch of it is fetched once.
constexpr Count kMostTrialsTogether = 8;
constexpr Count kMostBinsTogether = Count{1} << 15;
constexpr Count kStretchSamples = 4096;
constexpr Bounds<Count> kStretchRows{16, 64};
/// Stretches are summed in groups, so that rounding errors do not grow with the rows.
constexpr Count kStretchesPerSubtotal = 128;

/// How the trials of a range are taken.
struct Grouping {
  Count trials = 0;  // in each group
  Count stretch_rows = 0;
  Count stride = 0;  // floats from one profile to the next

  explicit Grouping(const DirectTrials& list) {
    const Count bins = list.ladders.back().bins;
    trials = std::clamp<Count>(kMostBinsTogether / bins, 1, kMostTrialsTogether);
    stretch_rows = std::clamp(kStretchSamples / bins, kStretchRows.min, kStretchRows.max);
    stride = round_up(bins, kLine) + kSpareFloats;
  }

  /// A total and a subtotal for each trial.
  [[nodiscard]] Count floats() const { return 2 * trials * stride; }
};

Count direct_scratch_size(const Plan& plan) {
  Count floats = 0;
  for (const RangePlan& range : plan.ranges)
    floats = std::max(floats, Grouping(range.direct).floats());
  return floats;
}

/// All ranges fold the same stage.
const Stage& stage_of(const Plan& plan) {
  return plan.ranges.front().direct.stage;
}

/// What every series needs to know of one range.
struct DirectTables {
  std::vector<double> thresholds;     // by rung
  std::vector<Count> first_profiles;  // by trial; empty unless periodograms are wanted
};

struct DirectWorkspace {
  PreparedSeries series;
  std::vector<float> samples;
  Scratch<float> scratch;
};

/// Where the findings of one thread go.
struct Output {
  Count range = 0;
  std::vector<Hit>* hits = nullptr;
  std::span<float> greatest;  // for every profile of the range, or empty
};

/// Adds a copy of `hit` for each bin that reaches the threshold.
void add_hits(std::span<const float> profile, double threshold, Hit hit, std::vector<Hit>& hits) {
  const Count bins = std::ssize(profile);
  for (hit.bin = 0; hit.bin < bins; ++hit.bin) {
    hit.value = profile[hit.bin];
    if (hit.value < threshold) continue;
    hit.before = profile[(hit.bin + bins - 1) % bins];
    hit.after = profile[(hit.bin + 1) % bins];
    hits.push_back(hit);
  }
}

class DirectSearch : public MethodSearch {
 public:
  DirectSearch(const Plan& plan, const Usage& usage, const Layout& layout)
      : plan_(plan),
        usage_(usage),
        threads_(layout.threads),
        work_(static_cast<double>(plan.work())),
        scratch_size_(direct_scratch_size(plan)) {
    for (const RangePlan& range : plan.ranges) {
      tables_.push_back({rung_thresholds(range.direct, plan.settings, layout.workspaces * threads_),
                         usage.periodograms ? first_profiles(range.direct) : std::vector<Count>()});
    }
    for (int i = 0; i < layout.workspaces; ++i) {
      workspaces_.push_back({PreparedSeries(plan, threads_),
                             std::vector<float>(stage_of(plan).samples + kSpareFloats),
                             Scratch<float>(threads_ * scratch_size_)});
    }
  }

  SeriesResult search(std::span<const float> samples, const SampleScale& scale,
                      int workspace) override {
    DirectWorkspace& space = workspaces_[workspace];
    SeriesResult result;
    for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
      const Detrend& detrend = plan_.ranges[range].detrend;
      if (range == 0 || detrend != plan_.ranges[range - 1].detrend) {
        const ScopedSpan span(usage_.timeline, "detrend", bytes_of<float>(std::ssize(samples)));
        if (!space.series.measure(samples, scale, detrend)) return {.flat = true};
        space.series.downsample(stage_of(plan_), space.samples.data());
      }
      search_range(range, space, result);
    }
    const ScopedSpan span(usage_.timeline, "peaks");
    finish_direct_result(plan_, result);
    return result;
  }

 private:
  void search_range(Count range, const DirectWorkspace& space, SeriesResult& result) const {
    const ScopedSpan span(usage_.timeline, "fold and score");
    const DirectTrials& list = plan_.ranges[range].direct;
    const Grouping grouping(list);
    const Count count = std::ssize(list.trials);
    std::vector<float> greatest(usage_.periodograms ? list.profiles : 0);
    std::vector<std::vector<Hit>> hits(threads_);
    parallel_pieces(count, grouping.trials, threads_, [&](Interval trials, int thread) {
      search_group(trials, grouping, space.samples.data(),
                   space.scratch.data() + thread * scratch_size_, {range, &hits[thread], greatest});
    });
    for (const std::vector<Hit>& some : hits) {
      result.hits.insert(result.hits.end(), some.begin(), some.end());
    }
    if (usage_.periodograms) {
      result.periodograms.push_back(direct_periodogram(plan_, range, greatest, threads_));
    }
  }

  void search_group(Interval trials, const Grouping& grouping, const float* samples, float* scratch,
                    const Output& output) const {
    const DirectTrials& list = plan_.ranges[output.range].direct;
    std::fill_n(scratch, grouping.floats(), 0.0F);
    Count additions = 0;
    // The first trial has the shortest period, and so the most rows.
    const Count stretches = ceil_div(list.ladder_of(trials.begin).rows, grouping.stretch_rows);
    for (Count stretch = 1; stretch <= stretches; ++stretch) {
      for (Count trial = trials.begin; trial < trials.end; ++trial) {
        const Ladder& ladder = list.ladder_of(trial);
        float* total = scratch + 2 * (trial - trials.begin) * grouping.stride;
        float* subtotal = total + grouping.stride;
        const Interval rows{(stretch - 1) * grouping.stretch_rows,
                            std::min(ladder.rows, stretch * grouping.stretch_rows)};
        add_rows(samples, list.trials[trial].period, rows, ladder.bins, subtotal);
        if (stretch == stretches) {
          climb_ladder(trial, add_bins(total, subtotal, ladder.bins, total), total, subtotal,
                       output);
          additions += ladder.rows * ladder.bins;
        } else if (stretch % kStretchesPerSubtotal == 0) {
          add_bins(total, subtotal, ladder.bins, total);
          std::fill_n(subtotal, grouping.stride, 0.0F);
        }
      }
    }
    if (usage_.progress) usage_.progress(static_cast<double>(additions) / work_);
  }

  /// Thresholds every rung of a trial. `greatest` is that of the fold, which is halved in place.
  void climb_ladder(Count trial, float greatest, float* fold, float* spare,
                    const Output& output) const {
    const DirectTrials& list = plan_.ranges[output.range].direct;
    const DirectTables& tables = tables_[output.range];
    const Ladder& ladder = list.ladder_of(trial);
    Count rung = 0;
    for (Count halvings = 0; halvings <= ladder.halvings; ++halvings) {
      Count bins = ladder.bins >> halvings;
      if (halvings > 0) {
        const Count offset = row_start(list.trials[trial].period >> halvings, 1);
        greatest = add_bins(fold, fold + offset, bins, fold);
      }
      const float* profile = fold;
      for (Count level = 0; bins >= 2; ++level, ++rung, bins /= 2) {
        if (level > 0) {
          greatest = add_pairs(profile, bins, spare);
          profile = spare;
        }
        if (usage_.periodograms) output.greatest[tables.first_profiles[trial] + rung] = greatest;
        const double threshold = tables.thresholds[ladder.first_rung + rung];
        if (greatest < threshold) continue;
        add_hits(std::span(profile, bins), threshold, {output.range, trial, halvings, level},
                 *output.hits);
      }
    }
  }

  const Plan& plan_;
  const Usage& usage_;
  int threads_;
  double work_;
  Count scratch_size_;
  std::vector<DirectTables> tables_;
  std::vector<DirectWorkspace> workspaces_;
};

}  // namespace

Count direct_search_bytes(const Plan& plan, const Layout& layout) {
  Count rungs = 0;
  for (const RangePlan& range : plan.ranges) rungs += range.direct.rung_count;
  const Count workspace = PreparedSeries::bytes(plan, layout.threads) +
                          bytes_of<float>(stage_of(plan).samples + kSpareFloats +
                                          layout.threads * direct_scratch_size(plan));
  return bytes_of<double>(rungs) + layout.workspaces * workspace;
}

std::unique_ptr<MethodSearch> make_direct_search(const Plan& plan, const Usage& usage,
                                                 const Layout& layout) {
  return std::make_unique<DirectSearch>(plan, usage, layout);
}

}  // namespace pleat::cpu
