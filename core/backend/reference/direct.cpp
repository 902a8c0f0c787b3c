#include "backend/reference/direct.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "base/parallel.hpp"
#include "plan/direct/significance.hpp"

namespace pleat::reference {

FoldedProfile fold(const Series& samples, std::uint64_t fixed_period) {
  constexpr std::uint64_t kOne = std::uint64_t{1} << kPeriodFractionBits;
  FoldedProfile profile{.bins = Series(fixed_period / kOne)};
  for (std::uint64_t k = 0;; ++k) {
    const std::uint64_t start = (k * fixed_period + kOne / 2) / kOne;
    if (start + profile.bins.size() > samples.size()) return profile;
    for (std::size_t j = 0; j < profile.bins.size(); ++j) profile.bins[j] += samples[start + j];
    profile.summed += 1;
  }
}

FoldedProfile halve(const FoldedProfile& profile, double period) {
  FoldedProfile half{.bins = Series(static_cast<Count>(period / 2)), .summed = 2 * profile.summed};
  const auto offset = static_cast<Count>(std::floor(period / 2 + 0.5));
  for (Count j = 0; j < std::ssize(half.bins); ++j) {
    half.bins[j] = profile.bins[j] + profile.bins[j + offset];
  }
  return half;
}

FoldedProfile coadd(const FoldedProfile& profile) {
  FoldedProfile next{.bins = Series(profile.bins.size() / 2), .summed = 2 * profile.summed};
  for (Count i = 0; i < std::ssize(next.bins); ++i) {
    next.bins[i] = profile.bins[2 * i] + profile.bins[2 * i + 1];
  }
  return next;
}

void climb_ladder(const Series& samples, std::uint64_t fixed_period, double shortest_period,
                  const std::function<void(Count, Count, const FoldedProfile&)>& visit) {
  double period = std::ldexp(static_cast<double>(fixed_period), -kPeriodFractionBits);
  FoldedProfile halved = fold(samples, fixed_period);
  for (Count halvings = 0;; ++halvings) {
    FoldedProfile coadded = halved;
    for (Count level = 0; coadded.bins.size() >= 2; ++level) {
      visit(halvings, level, coadded);
      coadded = coadd(coadded);
    }
    if (period / 2 < shortest_period || period / 2 < 2) return;
    halved = halve(halved, period);
    period /= 2;
  }
}

void direct_search(const Series& prepared, const Plan& plan, Count range, int threads,
                   const std::function<void(Count)>& progress, SeriesResult& result) {
  const DirectTrials& list = plan.ranges[range].direct;
  const DirectSettings& settings = plan.settings.direct;
  const Series samples = downsample(prepared, list.stage);
  const double shortest = std::ldexp(
      std::round(std::ldexp(plan.ranges[range].range.period.min / list.stage.tsamp, 32)), -32);
  const PeriodogramAxes axes(plan, range);
  Periodogram snr(axes.size(), std::numeric_limits<float>::quiet_NaN());
  std::mutex mutex;

  parallel_for(std::ssize(list.trials), threads, [&](Count trial, int) {
    const auto visit = [&](Count halvings, Count level, const FoldedProfile& profile) {
      const Series& bins = profile.bins;
      const Count count = std::ssize(bins);
      const Count c = profile.summed * settings.downsample;
      const double greatest = *std::max_element(bins.begin(), bins.end());
      const double best_snr = gaussian_equivalent(settings.noise, c, greatest);
      snr.at(axes.row_of(trial, halvings) * std::ssize(axes.widths()) + level) =
          static_cast<float>(best_snr);

      const double chance = settings.false_alarm / static_cast<double>(count);
      const auto is_hit = [&](double value) {
        const double deviate = gaussian_equivalent(settings.noise, c, value);
        return settings.noise == NoiseModel::gaussian
                   ? deviate >= plan.settings.threshold.least_snr()
                   : std::erfc(deviate / std::sqrt(2)) / 2 <= chance;
      };
      if (!is_hit(greatest)) return;
      for (Count j = 0; j < count; ++j) {
        if (!is_hit(bins[j])) continue;
        const std::scoped_lock lock(mutex);
        result.hits.push_back({.range = range,
                               .trial = trial,
                               .halvings = halvings,
                               .level = level,
                               .bin = j,
                               .value = static_cast<float>(bins[j]),
                               .before = static_cast<float>(bins[(j + count - 1) % count]),
                               .after = static_cast<float>(bins[(j + 1) % count])});
      }
    };
    climb_ladder(samples, list.trials[trial].period, shortest, visit);
    if (progress) progress(list.ladder_of(trial).rows * list.ladder_of(trial).bins);
  });
  result.periodograms.push_back(std::move(snr));
}

}  // namespace pleat::reference
