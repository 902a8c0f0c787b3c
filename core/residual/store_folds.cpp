#include "residual/store_folds.hpp"

#include <numeric>

#include "base/parallel.hpp"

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

void weight_subbands(Cube& cube) {
  for (Count f = 0; f < std::ssize(cube.subbands) && cube.plan.spectral_index != 0; ++f) {
    const double weight = pulses::weight_at(cube.subbands[f].frequency, cube.plan.spectral_index);
    for (Count s = 0; s < cube.plan.subints(); ++s) {
      for (double& sum : cube.row(s, f)) sum *= weight;
    }
  }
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
    store.fold(sums, [&](Count i) -> Cube& { return cubes[i].value(); });
    // The finest take longest to fit, so they start first.
    std::vector<Count> order(cubes.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater(),
                      [&](Count i) { return requests[first + i].plan.harmonics; });
    parallel_jobs(std::ssize(order), threads, [&](Count i) {
      weight_subbands(cubes[order[i]].value());
      sink(first + order[i], cubes[order[i]].value());
      cubes[order[i]].reset();
    });
    first += std::ssize(sums);
  }
}

}  // namespace pleat
