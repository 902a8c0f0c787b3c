#include "backend/subband_folding.hpp"

#include <ranges>

#include "base/parallel.hpp"
#include "clean/spectra/row_set.hpp"

namespace pleat {
namespace {

constexpr Count kTraceShare = 1 << 12;  // coadds

/// A double this large has no finer bits.
double rounded(double value) {
  constexpr double kLarge = 1.5 * static_cast<double>(Count{1} << (52 - kFoldFractionBits));
  return value + kLarge - kLarge;
}

}  // namespace

std::vector<float> trace_weights(const Cube& cube) {
  std::vector<float> weights;
  weights.reserve(cube.subbands.size());
  for (const Subband& own : std::views::reverse(cube.subbands)) {
    weights.push_back(
        static_cast<float>(pulses::weight_at(own.frequency, cube.plan.spectral_index) /
                           static_cast<double>(cube.plan.decimation)));
  }
  return weights;
}

// Threads take a sub-band each, or a share of the trace.
void fold_rows(Interval coadds, std::span<const float> rows, Cube& cube, int threads) {
  const FoldPlan& plan = cube.plan;
  const Count subbands = std::ssize(cube.subbands);
  const std::vector<float> weights = trace_weights(cube);
  const Count shares = plan.keeps_trace ? ceil_div(coadds.size(), kTraceShare) : 0;
  parallel_for(subbands + shares, threads, [&](Count index, int) {
    if (index < subbands) {
      const float* row = &rows[index * coadds.size()];
      return plan.for_each_subint(coadds, [&](Count s, Interval part) {
        double* profile = cube.row(s, subbands - 1 - index).data();
        plan.for_each_bin(part, [=](Count coadd, Count bin) {
          profile[bin] += rounded(row[coadd - coadds.begin]);
        });
      });
    }
    const Count first = (index - subbands) * kTraceShare;
    const std::span trace =
        std::span(cube.trace.values)
            .subspan(coadds.begin + first, std::min(kTraceShare, coadds.size() - first));
    for (Count f = 0; f < subbands; ++f)
      add_scaled(rows.subspan(f * coadds.size() + first), weights[f], trace);
  });
}

}  // namespace pleat
