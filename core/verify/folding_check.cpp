#include "verify/folding_check.hpp"

#include <cmath>

#include "backend/subband_folding.hpp"

namespace pleat {
namespace {

/// A second is a coadd. The sub-integrations are uneven, and one is empty.
Cube made_up_cube(const SubbandSums& request, Count bins, const Motion& motion) {
  const Count coadds = request.coadds;
  const Count decimation = Count{1} << request.coadd_bits;
  std::vector<Subband> subbands(request.subbands);
  for (Count f = 0; f < request.subbands; ++f)
    subbands[f].frequency = 700 + 100 * static_cast<double>(f);
  Cube cube({.guess = {.period = 0.77 * static_cast<double>(bins), .motion = motion},
             .shape = {coadds * decimation, 1 / static_cast<double>(decimation)},
             .frame = {static_cast<double>(coadds)},
             .bins = bins,
             .decimation = decimation,
             .starts = {0, coadds / 3, coadds / 3, coadds},
             .keeps_trace = true,
             .spectral_index = -1.5},
            std::move(subbands));
  cube.trace.values.resize(coadds);
  return cube;
}

void compare_sums(Cube& cube, std::span<const float> rows, Validation& validation) {
  const FoldPlan& plan = cube.plan;
  const Count subbands = std::ssize(cube.subbands);
  for (Count row = 0; row < plan.subints() * subbands; ++row) {
    const Count s = row / subbands;
    const Count f = row % subbands;
    std::vector<WeightedMean> bins(plan.bins);
    plan.for_each_bin({plan.starts[s], plan.starts[s + 1]}, [&](Count coadd, Count bin) {
      bins[bin].add(rows[f * plan.starts.back() + coadd]);
    });
    const std::span found = cube.row(s, subbands - 1 - f);
    const auto wrong = std::ranges::mismatch(bins, found, [](const WeightedMean& bin, double sum) {
      return std::abs(sum - bin.sum) <= std::ldexp(bin.count, -kFoldFractionBits);
    });
    validation.folded_sums += plan.bins;
    if (wrong.in1 == bins.end()) continue;
    return validation.add_fault(
        fmt::format("in a fold, bin {} of sub-band {} is {:.4f}, not {:.4f}",
                    wrong.in1 - bins.begin(), f, *wrong.in2, wrong.in1->sum));
  }
}

void compare_trace(const Cube& cube, std::span<const float> rows, Validation& validation) {
  const std::vector<float>& trace = cube.trace.values;
  const std::vector<float> weights = trace_weights(cube);
  for (std::size_t coadd = 0; coadd < trace.size(); ++coadd) {
    Moments terms;
    for (std::size_t f = 0; f < weights.size(); ++f)
      terms.add(double{weights[f]} * rows[f * trace.size() + coadd]);
    if (std::abs(trace[coadd] - terms.sum) <= 1e-5 * std::sqrt(terms.squares)) continue;
    return validation.add_fault(fmt::format("coadd {} of a fold's trace is {:.4f}, not {:.4f}",
                                            coadd, trace[coadd], terms.sum));
  }
}

}  // namespace

void validate_folds(Dedisperser& dedisperser, const SubbandSums& request,
                    std::span<const float> rows, Validation& validation) {
  // A device sums few bins in local memory, and an orbit takes shorter runs of phase.
  std::array cubes{made_up_cube(request, 16, {.orbit = {.period = 999, .size = 3}}),
                   made_up_cube(request, 512, {})};
  dedisperser.fold(std::array{SubbandFold{request, cubes[0]}, SubbandFold{request, cubes[1]}});
  for (Cube& cube : cubes) {
    compare_sums(cube, rows, validation);
    compare_trace(cube, rows, validation);
  }
}

}  // namespace pleat
