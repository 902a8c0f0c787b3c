#include "candidates/refine/fold_archive.hpp"

#include <bit>
#include <numeric>

#include "candidates/refine/aligned_fold.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

/// Each bin is to have noise of its own, as other programs measure that from bin to bin. So it is a
/// power of two only where that blunts no pulse.
Count archive_bins(const FoldPlan& plan, double ducy) {
  constexpr double kBinsInWidth = 3;
  const Count all = 2 * plan.harmonics + 2;
  const auto fewer = static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(all)));
  return static_cast<double>(fewer) * ducy >= kBinsInWidth ? fewer : all;
}

}  // namespace

Archive archive_of(Cube& cube, const Refinement& refined, const RefineSettings& settings) {
  const FoldPlan& plan = cube.plan;
  AlignedFold fold(cube, Freedom::none, Level::off_pulse);
  const PulseModel model{.dm = refined.dm.value - plan.guess.dm,
                         .ducy = refined.ducy.value,
                         .match = {.phase = refined.phase}};
  const Plane plane = fold.by_time(model);
  Archive archive{.bins = archive_bins(plan, model.ducy), .is_in_mjy = settings.sefd.has_value()};
  std::vector<std::vector<Harmonics>> runs =
      fold.in_runs(model, settings.subints, settings.subbands, archive.bins / 2 - 1);
  const Count bands = std::ssize(runs.front());

  for (const Subband& own : cube.subbands) archive.frequencies.push_back(own.frequency);
  const double most_gain = std::ranges::max(cube.subbands, {}, &Subband::gain).gain;

  const double dm = refined.dm.value;
  const auto bins = static_cast<double>(archive.bins);
  const double to_own_bins = 0.5 / bins - 0.5 / static_cast<double>(plan.bins);
  const double unit = (settings.sefd ? 1e3 * *settings.sefd : 1) * bins / fold.unit();
  const Transformer transformer(archive.bins);
  for (Count run = 0; run < std::ssize(runs); ++run) {
    const Interval own{run * plan.subints() / std::ssize(runs),
                       (run + 1) * plan.subints() / std::ssize(runs)};
    const double from = static_cast<double>(plan.starts[own.begin]) * plan.coadd_seconds();
    const double to = static_cast<double>(plan.starts[own.end]) * plan.coadd_seconds();
    const double start =
        fold.time_of(model, -0.5 / static_cast<double>(plan.bins), (from + to) / 2);
    if (!(to > from)) continue;
    const double period = (to - from) / (fold.turns_at(model, to) - fold.turns_at(model, from));
    archive.subints.push_back({start + dm * cube.middle_lag, to - from, period});

    const double share =
        std::reduce(plane.fills.begin() + own.begin, plane.fills.begin() + own.end);
    for (Count band = 0; band < bands; ++band) {
      const double lag = bands > 1 ? delay_per_dm(archive.frequencies[band], HUGE_VAL) -
                                         cube.top_lag - cube.middle_lag
                                   : 0;
      move_earlier(runs[run][band], to_own_bins - dm * lag / period);
      const double weight = share * cube.subbands[band].gain;
      archive.weights.push_back(static_cast<float>(weight / most_gain));
      for (const double value : transformer.to_bins(runs[run][band]))
        archive.profiles.push_back(weight > 0 ? static_cast<float>(value * unit / weight) : 0);
    }
  }
  return archive;
}

}  // namespace pleat::refine
