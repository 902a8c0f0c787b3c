#include "search/sources/store_folds.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/row_set.hpp"

namespace pleat {
namespace {

class StoreFolds : public FoldSource {
 public:
  StoreFolds(SpectraStore store, Subtraction subtraction)
      : store_(std::move(store)), subtraction_(std::move(subtraction)) {}

  [[nodiscard]] bool has_subbands() const override { return true; }

  [[nodiscard]] refine::FoldPlan plan(const refine::Guess& asked, const SeriesHeader& header,
                                      Count subints) const override {
    const StoreLayout& layout = store_.layout;
    refine::Guess guess = asked;
    guess.dm = std::min(guess.dm, store_.most_dm);
    const double smear = guess.dm * layout.lag(std::min<Count>(1, layout.rows() - 1));
    return refine::plan_fold(guess, layout.shape(), layout.sums(guess.dm, 1, 0).steps, smear,
                             subints, header.delays);
  }

  /// Takes as many at a time as there is memory for, since a window is read again for each lot.
  void fold(std::span<const Request> requests, const Settings& settings, int threads,
            const Use& use) override {
    if (requests.empty()) return;
    store_.dedisperser.take_out(subtraction_);
    const Count room = memory_budget(settings.machine.memory_mb, host_memory()) / 4;
    for (Count first = 0; first < std::ssize(requests);) {
      std::vector<SubbandSums> sums;
      for (Count bytes = 0; first + std::ssize(sums) < std::ssize(requests) && bytes <= room;) {
        const refine::FoldPlan& plan = requests[first + sums.size()].plan;
        sums.push_back(store_.layout.sums(plan.guess.dm, settings.refine.subbands,
                                          ceil_log2(plan.decimation)));
        bytes += refine::Cube::bytes(plan, sums.back().subbands);
      }
      std::vector<std::optional<refine::Cube>> cubes(sums.size());
      parallel_for(std::ssize(cubes), threads,
                   [&](Count i, int) { cubes[i] = empty_cube(requests[first + i].plan, sums[i]); });
      store_.dedisperser.read_subbands(sums,
                                       [&](Count i, Interval steps, std::span<const float> rows) {
                                         add_steps(steps, rows, cubes[i].value(), threads);
                                       });
      parallel_jobs(std::ssize(cubes), threads, [&](Count i) {
        use(first + i, cubes[i].value());
        cubes[i].reset();
      });
      first += std::ssize(sums);
    }
  }

 private:
  [[nodiscard]] refine::Cube empty_cube(const refine::FoldPlan& plan,
                                        const SubbandSums& sums) const {
    const StoreLayout& layout = store_.layout;
    std::vector<refine::Subband> subbands;
    for (Count f = sums.subbands - 1; f >= 0; --f) {
      refine::Subband& own = subbands.emplace_back();
      const Interval rows = layout.rows_of(f, sums.subbands);
      const double share = 1 / static_cast<double>(rows.size());
      for (Count row = rows.begin; row < rows.end; ++row) {
        own.frequency += share * layout.frequency(row);
        own.delay_per_dm += share * layout.lag(row);
        own.lag += share * (sums.dm * layout.lag(row) -
                            static_cast<double>(layout.delay(row, sums.dm)) * layout.shape().tsamp);
      }
    }
    refine::Cube cube(plan, std::move(subbands));
    refine::tally_steps(cube);
    if (plan.keeps_trace) cube.trace = {std::vector<float>(sums.steps), plan.step(), plan.frame};
    return cube;
  }

  /// Threads take a sub-band each, or a share of the trace.
  static void add_steps(Interval steps, std::span<const float> rows, refine::Cube& cube,
                        int threads) {
    constexpr Count kTraceShare = 1 << 12;
    const refine::FoldPlan& plan = cube.plan;
    const Count subbands = std::ssize(cube.subbands);
    const Count shares = plan.keeps_trace ? ceil_div(steps.size(), kTraceShare) : 0;
    parallel_for(subbands + shares, threads, [&](Count index, int) {
      if (index < subbands) {
        const float* row = &rows[index * steps.size()];
        for (Count s = 0; s < plan.subints(); ++s) {
          const Interval part{std::max(steps.begin, plan.starts[s]),
                              std::min(steps.end, plan.starts[s + 1])};
          if (part.size() <= 0) continue;
          double* profile = cube.row(s, subbands - 1 - index).data();
          plan.for_each_bin(
              part, [=](Count step, Count bin) { profile[bin] += row[step - steps.begin]; });
        }
        return;
      }
      const Count first = (index - subbands) * kTraceShare;
      const std::span trace =
          std::span(cube.trace.values)
              .subspan(steps.begin + first, std::min(kTraceShare, steps.size() - first));
      for (Count f = 0; f < subbands; ++f)
        add_scaled(rows.subspan(f * steps.size() + first), 1 / static_cast<double>(plan.decimation),
                   trace);
    });
  }

  SpectraStore store_;
  Subtraction subtraction_;
};

}  // namespace

std::unique_ptr<FoldSource> store_folds(SpectraStore store, Subtraction subtraction) {
  return std::make_unique<StoreFolds>(std::move(store), std::move(subtraction));
}

}  // namespace pleat
