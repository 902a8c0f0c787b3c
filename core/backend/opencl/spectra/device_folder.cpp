#include "backend/opencl/spectra/device_folder.hpp"

#include "backend/subband_folding.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kLeastCoaddsInCell = 8;

/// `cells` start with those of sub-integration `first`.
void add_cells(std::span<const cl_uint2> cells, Count first, Cube& cube) {
  constexpr double kCount = 1.0 / (1 << kFoldFractionBits);
  for (auto cell = cells.begin(); cell != cells.end(); ++first) {
    for (Count f = std::ssize(cube.subbands) - 1; f >= 0; --f) {
      for (double& sum : cube.row(first, f)) {
        sum += kCount * (0x1p32 * static_cast<std::int32_t>(cell->s[1]) + cell->s[0]);
        ++cell;
      }
    }
  }
}

}  // namespace

bool DeviceFolder::saves_much(const FoldPlan& plan, Count at_once) {
  return kLeastCoaddsInCell * plan.bins <= std::min(at_once, plan.starts.back() / plan.subints());
}

std::function<void()> DeviceFolder::fold(const SubbandSums& request, Count first, Interval coadds,
                                         Cube& cube) {
  const FoldPlan& plan = cube.plan;
  std::vector<PhaseRunRecord> runs;
  Interval subints;
  plan.for_each_subint(coadds, [&](Count s, Interval own) {
    subints = {runs.empty() ? s : subints.begin, s + 1};
    plan.for_each_run(own, [&](const PhaseRun& run) {
      runs.push_back({u32(run.coadds.begin - coadds.begin), u32(run.coadds.size()), run.phase,
                      run.rate, u32(s - subints.begin)});
    });
  });
  return explained("folding sub-bands", [&]() -> std::function<void()> {
    Part& part = parts_.at(turn_ ^= 1);
    const Buffer<float>& rows = store_.make_coadds(request, first, coadds.size());
    const Count group = store_.group();
    const Count size = subints.size() * request.subbands * plan.bins;
    const Buffer<cl_uint2>& cells = cells_.with_spare_room(device_, size);
    const Grid grid{std::ssize(runs), group, request.subbands, bytes_of<float>(coadds.size())};
    store_.build(fold_coadds_, "fold_coadds");
    dispatcher_.clear(cells, size);
    dispatcher_.run(fold_coadds_, grid, rows, coadds.size(),
                    part.runs.send(device_, dispatcher_, std::move(runs)), ceil_log2(plan.bins),
                    cells);
    part.cells.fetch(device_, dispatcher_, cells, size);
    if (plan.keeps_trace) {
      const Buffer<float>& trace = trace_.with_spare_room(device_, coadds.size());
      store_.build(trace_coadds_, "trace_coadds");
      dispatcher_.run(
          trace_coadds_,
          {ceil_div(coadds.size(), group), group, 1, grid.bytes * (request.subbands + 1)}, rows,
          coadds.size(), part.weights.send(device_, dispatcher_, trace_weights(cube)),
          request.subbands, trace);
      part.trace.fetch(device_, dispatcher_, trace, coadds.size());
    }
    return [this, &part, &cube, coadds, subints] {
      explained("folding sub-bands", [&] {
        add_cells(part.cells.take(dispatcher_), subints.begin, cube);
        if (cube.plan.keeps_trace)
          std::ranges::copy(part.trace.take(dispatcher_), &cube.trace.values[coadds.begin]);
      });
    };
  });
}

}  // namespace pleat::opencl
