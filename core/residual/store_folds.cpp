#include "residual/store_folds.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "clean/spectra/row_set.hpp"

namespace pleat {
namespace {

Cube empty_cube(const StoreLayout& layout, const FoldPlan& plan, const SubbandSums& sums) {
  std::vector<Subband> subbands;
  for (Count f = sums.subbands - 1; f >= 0; --f) {
    Subband& own = subbands.emplace_back();
    const Interval rows = layout.rows_of(f, sums.subbands);
    const double share = 1 / static_cast<double>(rows.size());
    for (Count row = rows.begin; row < rows.end; ++row) {
      own.frequency += share * layout.frequency(row);
      own.delay_per_dm += share * layout.lag(row);
      own.lag += share * (sums.dm * layout.lag(row) -
                          static_cast<double>(layout.delay(row, sums.dm)) * layout.shape().tsamp);
    }
  }
  Cube cube(plan, std::move(subbands));
  tally_coadds(cube);
  if (plan.keeps_trace)
    cube.trace = {std::vector<float>(sums.coadds), plan.coadd_seconds(), plan.frame,
                  plan.spectral_index};
  return cube;
}

/// Threads take a sub-band each, or a share of the trace.
void add_coadds(Interval coadds, std::span<const float> rows, Cube& cube, int threads) {
  constexpr Count kTraceShare = 1 << 12;
  const FoldPlan& plan = cube.plan;
  const Count subbands = std::ssize(cube.subbands);
  const auto weight_of = [&](Count index) {
    return pulses::weight_at(cube.subbands[subbands - 1 - index].frequency, plan.spectral_index);
  };
  const Count shares = plan.keeps_trace ? ceil_div(coadds.size(), kTraceShare) : 0;
  parallel_for(subbands + shares, threads, [&](Count index, int) {
    if (index < subbands) {
      const float* row = &rows[index * coadds.size()];
      const double weight = weight_of(index);
      for (Count s = 0; s < plan.subints(); ++s) {
        const Interval part{std::max(coadds.begin, plan.starts[s]),
                            std::min(coadds.end, plan.starts[s + 1])};
        if (part.size() <= 0) continue;
        double* profile = cube.row(s, subbands - 1 - index).data();
        plan.for_each_bin(part, [=](Count coadd, Count bin) {
          profile[bin] += weight * row[coadd - coadds.begin];
        });
      }
      return;
    }
    const Count first = (index - subbands) * kTraceShare;
    const std::span trace =
        std::span(cube.trace.values)
            .subspan(coadds.begin + first, std::min(kTraceShare, coadds.size() - first));
    for (Count f = 0; f < subbands; ++f)
      add_scaled(rows.subspan(f * coadds.size() + first),
                 weight_of(f) / static_cast<double>(plan.decimation), trace);
  });
}

}  // namespace

void fold_store(Dedisperser& store, const StoreLayout& layout,
                std::span<const FoldRequest> requests, Count subbands, Count room, int threads,
                const CubeSink& sink) {
  for (Count first = 0; first < std::ssize(requests);) {
    std::vector<SubbandSums> sums;
    for (Count bytes = 0; first + std::ssize(sums) < std::ssize(requests) && bytes <= room;) {
      const FoldPlan& plan = requests[first + sums.size()].plan;
      sums.push_back(layout.sums(plan.guess.dm, subbands, ceil_log2(plan.decimation)));
      bytes += Cube::bytes(plan, sums.back().subbands);
    }
    std::vector<std::optional<Cube>> cubes(sums.size());
    parallel_jobs(std::ssize(cubes), threads, [&](Count i) {
      cubes[i] = empty_cube(layout, requests[first + i].plan, sums[i]);
    });
    store.read_subbands(sums, [&](Count i, Interval coadds, std::span<const float> rows) {
      add_coadds(coadds, rows, cubes[i].value(), threads);
    });
    // The finest take longest to fit, so they start first.
    std::vector<Count> order(cubes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(),
                      [&](Count i) { return requests[first + i].plan.harmonics; });
    parallel_jobs(std::ssize(order), threads, [&](Count i) {
      sink(first + order[i], cubes[order[i]].value());
      cubes[order[i]].reset();
    });
    first += std::ssize(sums);
  }
}

}  // namespace pleat
