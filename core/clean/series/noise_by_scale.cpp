#include "clean/series/noise_by_scale.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/medians.hpp"

namespace pleat {
namespace {

constexpr double kFewestProbes = 8;
constexpr double kMedianOfSize = 0.6745;  // for a standard deviation of 1
constexpr Count kShortestRun = 8;

}  // namespace

NoiseByScale::NoiseByScale(const ConditioningPlan& plan, std::span<const float> probes)
    : white_(NAN) {
  for (int index = 0; index < plan.tested_levels; ++index) {
    Level& level = levels_.emplace_back(Level{.sigma = NAN});
    std::vector<double> sizes;
    sizes.reserve(kLevelProbes);
    // Leaving out equal nodes keeps constant runs and sparse counts from giving a scatter of 0.
    for (const float probe : probes.subspan(index * kLevelProbes, kLevelProbes)) {
      if (probe == 0) level.equal += 1;
      if (std::abs(probe) > 0) sizes.push_back(std::abs(probe));
    }
    level.differing = static_cast<double>(sizes.size());
    if (level.differing < kFewestProbes) continue;
    level.sigma = median_of(std::move(sizes), Middle::upper) / kMedianOfSize;
    if (std::isnan(white_) ||
        (level.sigma < white_ && level.differing >= levels_.front().differing / 2.5))
      white_ = level.sigma;
  }
}

int NoiseByScale::steadiest_level() const {
  int level = static_cast<int>(levels_.size()) - 1;
  while (level > 0 && (std::isnan(at(level)) || 2 * at(level - 1) < at(level))) --level;
  return level;
}

std::vector<float> NoiseByScale::jump_limits(const ConditioningPlan& plan) const {
  std::vector<float> limits;
  for (int level = 0; level < plan.tested_levels; ++level) {
    const double sigmas = jump_sigmas(static_cast<double>(plan.nodes[level]));
    // The scatter is itself uncertain, and is not truly less than white noise gives.
    const double sigma =
        std::max(at(level), white_) * (1 + 2 / std::sqrt(levels_[level].differing));
    limits.push_back(std::isnan(sigma) ? HUGE_VALF : static_cast<float>(sigmas * sigma));
  }
  return limits;
}

std::vector<float> NoiseByScale::trust(const ConditioningPlan& plan) const {
  std::vector<float> shares;
  for (int index = 0; index < plan.levels(); ++index) {
    const Level& level = levels_[std::min(index, plan.tested_levels - 1)];
    const double of_white =
        std::pow(white_ / level.sigma, 2) * (1 + 12 / std::sqrt(level.differing));
    shares.push_back(of_white < 1 && index >= steadiest_level() ? static_cast<float>(1 - of_white)
                                                                : 0);
  }
  return shares;
}

Count NoiseByScale::least_run(const ConditioningPlan& plan) const {
  const Level& samples = levels_.front();
  if (samples.differing < kFewestProbes) return 0;
  // The commonest value has at most the root of the chance that two samples are equal.
  const double unequal =
      (samples.differing - 2 * std::sqrt(samples.differing)) / (samples.differing + samples.equal);
  const double length =
      std::log(1e3 * static_cast<double>(plan.shape.samples)) / (-std::log1p(-unequal) / 2);
  return samples.equal == 0 ? kShortestRun : std::max(kShortestRun, static_cast<Count>(length));
}

}  // namespace pleat
