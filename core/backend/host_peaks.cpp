#include "backend/host_peaks.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/parallel.hpp"
#include "plan/direct/significance.hpp"

namespace pleat {

std::vector<Peak> group_hits(std::vector<Peak> hits, double radius) {
  std::sort(hits.begin(), hits.end(), [](const Peak& a, const Peak& b) {
    return std::tie(a.trial, a.width, a.first_bin) < std::tie(b.trial, b.width, b.first_bin);
  });
  std::vector<Peak> peaks;
  double previous_frequency = std::numeric_limits<double>::infinity();
  for (const Peak& hit : hits) {
    if (previous_frequency - 1 / hit.period > radius) {
      peaks.push_back(hit);
    } else if (hit.snr > peaks.back().snr) {
      peaks.back() = hit;
    }
    previous_frequency = 1 / hit.period;
  }
  return peaks;
}

void finish_direct_result(const Plan& plan, SeriesResult& result) {
  std::sort(result.hits.begin(), result.hits.end(), [](const Hit& a, const Hit& b) {
    return std::tie(a.range, b.halvings, a.trial, a.level, a.bin) <
           std::tie(b.range, a.halvings, b.trial, b.level, b.bin);
  });
  auto hit = result.hits.begin();
  for (Count range = 0; hit != result.hits.end(); ++range) {
    const DirectTrials& trials = plan.ranges[range].direct;
    const PeriodogramAxes axes(plan, range);
    std::vector<Peak> reportable;
    for (; hit != result.hits.end() && hit->range == range; ++hit) {
      const Ladder& ladder = trials.ladder_of(hit->trial);
      const Count summed = trials.summed(ladder, hit->halvings, hit->level);
      hit->period = trials.period(hit->trial, hit->halvings);
      hit->snr =
          static_cast<float>(gaussian_equivalent(plan.settings.direct.noise, summed, hit->value));
      if (plan.is_raw_power()) {
        for (float* value : {&hit->value, &hit->before, &hit->after}) {
          *value += static_cast<float>(summed);
        }
      }
      if (hit->snr < plan.settings.threshold.least_snr()) continue;
      reportable.push_back({.range = range,
                            .trial = axes.row_of(hit->trial, hit->halvings),
                            .period = hit->period,
                            .snr = hit->snr,
                            .width = Count{1} << hit->level,
                            .bins = ladder.bins >> hit->halvings,
                            .first_bin = hit->bin << hit->level});
    }
    const auto peaks = group_hits(std::move(reportable), plan.peak_radius());
    result.peaks.insert(result.peaks.end(), peaks.begin(), peaks.end());
  }
}

std::vector<Count> first_profiles(const DirectTrials& trials) {
  std::vector<Count> first{0};
  for (const DirectTrial& trial : trials.trials) {
    const Count next = trial.ladder + 1;
    const Count end =
        next < std::ssize(trials.ladders) ? trials.ladders[next].first_rung : trials.rung_count;
    first.push_back(first.back() + end - trials.ladders[trial.ladder].first_rung);
  }
  return first;
}

Periodogram direct_periodogram(const Plan& plan, Count range, std::span<const float> greatest,
                               int threads) {
  const DirectTrials& trials = plan.ranges[range].direct;
  const PeriodogramAxes axes(plan, range);
  const std::vector<Count> first = first_profiles(trials);
  Periodogram snr(axes.size(), std::numeric_limits<float>::quiet_NaN());
  parallel_for(std::ssize(trials.trials), threads, [&](Count trial, int) {
    const Ladder& ladder = trials.ladder_of(trial);
    Count profile = first[trial];
    for (const Rung& rung : ladder.rungs()) {
      snr[axes.row_of(trial, rung.halvings) * std::ssize(axes.widths()) + rung.level] =
          static_cast<float>(gaussian_equivalent(plan.settings.direct.noise,
                                                 trials.summed(ladder, rung.halvings, rung.level),
                                                 greatest[profile++]));
    }
  });
  return snr;
}

}  // namespace pleat
