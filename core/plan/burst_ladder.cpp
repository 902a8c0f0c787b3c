#include "plan/burst_ladder.hpp"

#include <cmath>
#include <numbers>

namespace pleat {
namespace {

constexpr Count kFewestCells = 60;  // of a level; fewer would not tell a pulse from the noise
constexpr double kBoxcarsPerSample = 3;
/// Noise gives about so many hits in a search, which are cheap to fit.
constexpr double kChanceHits = 20;
constexpr double kLeastHitSnr = 5;

bool is_radio(const SeriesHeader& header) {
  return header.dm || header.band || header.top_frequency > 0;
}

}  // namespace

std::vector<ladder::Pass> ladder::passes_for(const Shape& shape, double widest) {
  std::vector<Pass> passes;
  for (int level = 0; (shape.samples >> level) >= kFewestCells; ++level) {
    if (level > 0 && std::ldexp(2 * shape.tsamp, level) > widest) break;
    if (level % kLevels == 0) passes.push_back({level / kLevels, 0, shape.samples >> level});
    ++passes.back().levels;
  }
  return passes;
}

// The size of a Gaussian scatters by 0.755 of its mean, and the quartiles lie 0.76 of that higher
// and 0.57 lower. A level's figure is kept a little low, as it counts only where it is the greater.
double ladder::noise_scale(int level, Count segment_runs) {
  const auto draws = static_cast<double>(segment_runs * (kRun >> (level + 1)));
  return std::sqrt(std::numbers::pi / 2) /
         (1 + (level < 0 ? 0.76 : -0.33) * 0.755 / std::sqrt(draws));
}

std::optional<BurstSearch> plan_burst_search(const Observation& observation) {
  const Settings& settings = observation.settings;
  const bool has_radio = std::ranges::any_of(
      observation.inputs, [](const auto& header) { return header && is_radio(*header); });
  if (settings.stack.is_stack || !settings.bursts.search.value_or(has_radio)) return std::nullopt;

  BurstSearch search{.widths = {HUGE_VAL, 0}};
  for (const RangeGroup& group : observation.groups) {
    const auto passes = ladder::passes_for(group.shape, settings.bursts.max_width);
    if (passes.empty()) continue;
    const auto widest =
        static_cast<double>(3 * passes.back().coadd() << (passes.back().levels - 1));
    search.widths = {std::min(search.widths.min, group.shape.tsamp),
                     std::max(search.widths.max, widest * group.shape.tsamp)};
    search.trials += kBoxcarsPerSample * static_cast<double>(group.shape.samples) *
                     static_cast<double>(group.series.size());
  }
  if (search.trials == 0) return std::nullopt;
  // Near an S/N of 6, the tail of a Gaussian is exp(-snr^2 / 2) / 15.
  const double rarity = std::max(search.trials / kChanceHits / 15, 1.0);
  search.snr_min = std::max(kLeastHitSnr, std::sqrt(2 * std::log(rarity)));
  return search;
}

}  // namespace pleat
