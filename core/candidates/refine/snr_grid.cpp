#include "candidates/refine/snr_grid.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"

namespace pleat::refine {
namespace {

constexpr Count kGridSteps = 12;             // each way
constexpr double kGridWidths = 5;            // of drift, or of sweep across the band, each way
constexpr double kLongestGridTurns = 1;      // likewise
constexpr double kLargestGridChange = 0.25;  // of the period
/// Rows are joined into this many runs. Even at the grid's edge, a run is smeared by under a third
/// of the pulse's width.
constexpr Count kGridRuns = 16;
constexpr double kGridPower = 0.998;  // share of S/N squared in the harmonics that are kept

/// Without the upper harmonics, which take half the time and add next to nothing.
Filter shortened(Filter filter) {
  Count kept = 0;
  for (double sum = 0; kept < std::ssize(filter.taps) && sum < kGridPower * filter.response; ++kept)
    sum += filter.taps[kept] * filter.shape[kept];
  filter.taps.resize(kept);
  filter.shape.resize(kept);
  return filter;
}

/// The mean place of each run, as AlignedFold::in_runs joins them.
std::vector<double> run_places(std::span<const double> places) {
  const Count count = std::ssize(places);
  const Count runs = std::min(count, kGridRuns);
  std::vector<double> means;
  for (Count r = 0; r < runs; ++r) {
    const Count first = r * count / runs;
    const Count end = (r + 1) * count / runs;
    means.push_back(std::accumulate(places.begin() + first, places.begin() + end, 0.0) /
                    static_cast<double>(end - first));
  }
  return means;
}

/// For each row, the factors that move it by `change` times its place.
std::vector<Harmonics> moves_for(std::span<const double> places, double change, Count harmonics) {
  std::vector<Harmonics> moves(places.size());
  std::ranges::transform(places, moves.begin(),
                         [&](double place) { return advance(change * place, harmonics); });
  return moves;
}

Harmonics moved_sum(std::span<const Harmonics> rows, std::span<const Harmonics> moves) {
  Harmonics sum(rows.front().size());
  for (Count r = 0; r < std::ssize(rows); ++r) add_products(rows[r], moves[r], sum);
  return sum;
}

}  // namespace

void trace_snr_grid(const AlignedFold& fold, const PulseModel& model, const Filter& matched,
                    std::span<const double> times, std::span<const double> bands, double width,
                    Refinement& result) {
  const FoldPlan& plan = fold.cube().plan;
  const Filter filter = shortened(matched);
  const Count harmonics = std::ssize(filter.taps);
  const Transformer transformer(std::min(plan.bins, Count{1} << ceil_log2(3 * harmonics + 2)));
  const double reach = std::min(kGridWidths * width, kLongestGridTurns);

  const double period = result.period.value;
  const double duration = plan.shape.duration();
  const double period_step =
      period * std::min(reach * period / duration, kLargestGridChange) / kGridSteps;
  const std::vector<double> time_places = run_places(times);
  std::vector<std::vector<Harmonics>> period_moves;
  for (Count i = -kGridSteps; i <= kGridSteps; ++i) {
    const double offset = static_cast<double>(i) * period_step;
    result.grid_period_offsets.push_back(static_cast<float>(offset));
    const double drift = duration / period - duration / (period + offset);
    period_moves.push_back(moves_for(time_places, drift, harmonics));
  }
  const auto add_row = [&](std::span<const Harmonics> by_time) {
    const std::size_t first = result.grid_snrs.size();
    result.grid_snrs.resize(first + period_moves.size());
    in_parts(std::ssize(period_moves), [&](Count i) {
      const Match match = transformer.match(moved_sum(by_time, period_moves[i]), filter);
      result.grid_snrs[first + i] = static_cast<float>(match.snr);
    });
  };

  const auto profiles = fold.in_runs(model, kGridRuns, bands.empty() ? 1 : kGridRuns, harmonics);
  std::vector<Harmonics> by_time(profiles.size());
  if (bands.empty()) {
    std::ranges::transform(profiles, by_time.begin(), [](const auto& run) { return run.front(); });
    return add_row(by_time);
  }
  const double dm_step = reach / (bands.front() - bands.back()) / kGridSteps;
  const std::vector<double> band_places = run_places(bands);
  for (Count i = -kGridSteps; i <= kGridSteps; ++i) {
    const double change = static_cast<double>(i) * dm_step;
    if (result.dm.value + change < 0) continue;
    result.grid_dms.push_back(static_cast<float>(result.dm.value + change));
    const std::vector<Harmonics> moves = moves_for(band_places, change, harmonics);
    std::ranges::transform(profiles, by_time.begin(),
                           [&](const auto& run) { return moved_sum(run, moves); });
    add_row(by_time);
  }
}

}  // namespace pleat::refine
