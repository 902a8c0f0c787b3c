#include "search/point_search.hpp"

#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "candidates/point_sources.hpp"

namespace pleat {
namespace {

// Measured on an EPYC, for two scans.
constexpr double kSecondsForTrial = 1e-7;
constexpr double kSecondsForBin = 5e-9;

/// Of its gain: the least that a source has in a scan.
constexpr double kLeastScannedShare = 0.6;
constexpr double kLeastCost = 8;  // of being found, besides the frequencies that are tried

constexpr Count kTreeBytes = 32 * kMebibyte;
constexpr Count kBytesForEvent = 200;
constexpr Count kBytesForRow = 1000;  // with the terms of the richest template

std::vector<PointTrials> trials_of(std::span<const Range> ranges, double duration) {
  std::vector<PointTrials> all;
  all.reserve(ranges.size());
  for (const Range& range : ranges) all.push_back(make_point_trials(range, duration));
  return all;
}

TrialResult search_trial(const Observation& observation, const RangeGroup& group, Count trial,
                         bool periodograms) {
  TrialResult result{key_of(group, trial), group.motions[trial]};
  const SeriesHeader& header = observation.inputs[result.key.series].value();
  const PointSeries series(observation, result.key.series);
  const std::vector<PointTrials> asked = trials_of(group.ranges, group.duration);
  const Range longest =
      std::ranges::max(group.ranges, {}, [](const Range& own) { return own.period.max; });
  const std::vector<PointTrials> slower =
      trials_of(slower_ranges(longest.period.max, header), group.duration);

  points::ScanViews views{periodograms};
  const auto nominate = [&](const points::Likelihood& data, Count round) {
    const points::BoxcarScore score{series.hunt().freedom.sign, data.are_events()};
    std::vector<points::Nominee> all;
    for (bool is_whitened = false; const points::StoredTerms& form : data.terms(result.motion)) {
      for (const auto& found : {points::scan(form.terms(), asked, score, points::nominees_for(data),
                                             views.overview.empty() ? &views : nullptr),
                                points::scan(form.terms(), slower, score, 1)}) {
        for (const points::Nominee& own : found) {
          // Once there is a source, the best of the noise is of no interest.
          const double hopeless =
              kLeastScannedShare * (cost_of(own.frequency * group.duration) + kLeastCost);
          if (round == 0 || own.gain > hopeless)
            all.push_back({own.frequency, result.motion, own.bins, is_whitened});
        }
      }
      is_whitened = true;
    }
    return all;
  };
  for (const SeriesPeak& own :
       series.peaks_of(points::pursue(series.data(), series.hunt(), nominate)))
    result.peaks.push_back(own.peak);

  for (OverviewPoint& point : views.overview) {
    const double trials =
        static_cast<double>(asked[point.range].bins) * group.duration / point.period;
    point.threshold = static_cast<float>(least_shown(trials));
  }
  result.overview = std::move(views.overview);
  result.periodograms = std::move(views.periodograms);
  return result;
}

std::vector<float> envelope_of(const Observation& observation, const RangeGroup& group) {
  const PointSeries series(observation, group.series.front());
  const points::Likelihood& data = *series.data();
  points::ScanViews views{.keeps_periodograms = true};
  points::scan(data.terms({}).back().terms(), trials_of(group.ranges, group.duration),
               {series.hunt().freedom.sign, data.are_events()}, 1, &views);
  return envelope_of(observation.plan_of(group), {.periodograms = std::move(views.periodograms)});
}

}  // namespace

void search_points(const TrialJob& job) {
  const Observation& observation = job.residual.observation();
  const Machine& machine = job.residual.machine();
  std::vector<std::pair<const ScheduledGroup*, Count>> trials;
  Count bytes = 0;
  for (Count index = 0; index < std::ssize(observation.groups); ++index) {
    const ScheduledGroup& group = observation.groups[index];
    if (!group.is_points()) continue;
    for (std::vector<Count> taken; !(taken = job.queue.take(index, 1)).empty();) {
      for (const Count trial : taken) trials.emplace_back(&group, trial);
    }
    bytes = std::max(bytes, point_bytes(observation.inputs[group.series.front()].value().sampling));
  }
  if (trials.empty()) return;
  const ScopedSpan span(machine.timeline, "fold");
  const auto threads = static_cast<int>(machine.ledger().lease_some(bytes, machine.threads));
  parallel_jobs(std::ssize(trials), threads, [&](Count i) {
    const auto [group, trial] = trials[i];
    if (Detector& detector = *job.detectors.front(); detector.usage().envelopes) {
      detector.take_envelope(group - observation.groups.data(), group->series.front(),
                             envelope_of(observation, *group));
    } else {
      job.found(search_trial(observation, *group, trial, detector.usage().periodograms));
    }
    if (job.progress) job.progress(static_cast<double>(group->work));
  });
}

double point_seconds(const Plan& plan) {
  return kSecondsForTrial * static_cast<double>(plan.trials()) +
         kSecondsForBin * static_cast<double>(plan.work());
}

Count point_bytes(const Sampling& sampling) {
  return kTreeBytes + sampling.points * (sampling.are_events ? kBytesForEvent : kBytesForRow);
}

}  // namespace pleat
