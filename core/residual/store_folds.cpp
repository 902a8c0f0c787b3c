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
    Moments lags;
    for (Count row = rows.begin; row < rows.end; ++row) {
      own.frequency += share * layout.frequency(row);
      own.delay_per_dm += share * layout.lag(row);
      if (!layout.is_live(row)) continue;
      lags.add(sums.dm * layout.lag(row) -
               static_cast<double>(layout.delay(row, sums.dm)) * layout.shape().tsamp);
    }
    if (lags.count == 0) continue;
    own.lag = lags.sum / lags.count;
    own.spread = std::sqrt(std::max(lags.variance(), 0.0));
  }
  Cube cube(plan, std::move(subbands));
  tally_coadds(cube);
  if (plan.keeps_trace)
    cube.trace = {std::vector<float>(sums.coadds), plan.coadd_seconds(), plan.frame,
                  plan.spectral_index};
  return cube;
}

void weight_subbands(Cube& cube) {
  if (cube.plan.spectral_index == 0) return;
  for (Count f = 0; f < std::ssize(cube.subbands); ++f) {
    const double weight = pulses::weight_at(cube.subbands[f].frequency, cube.plan.spectral_index);
    for (Count s = 0; s < cube.plan.subints(); ++s) {
      for (double& sum : cube.row(s, f)) sum *= weight;
    }
  }
}

/// The host takes the cubes that are whole while a device makes the others.
void fold_lot(Dedisperser& store, const StoreLayout& layout, std::span<const FoldRequest> requests,
              std::span<const SubbandSums> sums, const Machine& machine, const CubeSink& sink) {
  const Count count = std::ssize(sums);
  std::vector<std::optional<Cube>> cubes(count);
  parallel_jobs(count, machine.threads,
                [&](Count i) { cubes[i] = empty_cube(layout, requests[i].plan, sums[i]); });
  // The finest take longest to fit, so they start first.
  std::vector<Count> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](Count i) { return requests[i].plan.harmonics; });

  std::vector<std::promise<void>> promises(count);
  std::vector<std::future<void>> wholes(count);
  std::ranges::transform(promises, wholes.begin(), &std::promise<void>::get_future);
  const bool overlaps = count > 1 && machine.threads > 1 && !machine.backend.capacity().is_host;
  const std::shared_future<void> folding =
      std::async(overlaps ? std::launch::async : std::launch::deferred, [&] {
        std::vector<std::promise<void>> own = std::move(promises);  // so a failure breaks them
        std::vector<SubbandFold> folds;
        folds.reserve(count);
        for (const Count i : order)
          folds.push_back({sums[i], cubes[i].value(), [&own, i] { own[i].set_value(); }});
        store.fold(folds);
      });
  if (!overlaps) folding.get();
  parallel_jobs(count, machine.threads, [&](Count place) {
    const Count i = order[place];
    try {
      wholes[i].get();
    } catch (const std::future_error&) {
      folding.get();
    }
    weight_subbands(cubes[i].value());
    sink(i, cubes[i].value());
    cubes[i].reset();
  });
  folding.get();
}

}  // namespace

void fold_store(Dedisperser& store, const StoreLayout& layout,
                std::span<const FoldRequest> requests, Count subbands, Count room,
                const Machine& machine, const CubeSink& sink) {
  for (Count first = 0; first < std::ssize(requests);) {
    std::vector<SubbandSums> sums;
    for (Count bytes = 0; first + std::ssize(sums) < std::ssize(requests) && bytes <= room;) {
      const FoldPlan& plan = requests[first + sums.size()].plan;
      sums.push_back(layout.sums(plan.guess.dm, subbands, ceil_log2(plan.decimation)));
      bytes += Cube::bytes(plan, sums.back().subbands);
    }
    fold_lot(store, layout, requests.subspan(first), sums, machine,
             [&](Count i, Cube& cube) { sink(first + i, cube); });
    first += std::ssize(sums);
  }
}

}  // namespace pleat
