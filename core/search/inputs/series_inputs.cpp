#include "search/inputs/series_inputs.hpp"

#include <mutex>
#include <set>

#include "base/log.hpp"
#include "formats/series/samples.hpp"
#include "plan/reach.hpp"
#include "plan/trial_lists.hpp"

namespace pleat {
namespace {

/// A series is read many times, and what is amiss with it is said only once.
class SeriesReader {
 public:
  explicit SeriesReader(std::function<SeriesHeader(Count)> reopen) : reopen_(std::move(reopen)) {}

  SampleScale read(Count series, const SeriesHeader& header, std::span<float> samples,
                   int threads) {
    std::unique_lock lock(mutex_);
    const bool is_first = read_.insert(series).second;
    lock.unlock();
    return read_samples(reopen_ ? reopen_(series) : header, samples, threads, is_first);
  }

  std::shared_ptr<const Points> points(Count series, const SeriesHeader& header) const {
    return reopen_ ? reopen_(series).points : header.points;
  }

 private:
  std::function<SeriesHeader(Count)> reopen_;
  std::mutex mutex_;
  std::set<Count> read_;
};

void fail(Observation& observation, Count series, const std::string& reason) {
  if (observation.files.size() > 1) log::warning("skipped: {}", reason);
  observation.failures.emplace(series, reason);
  observation.inputs[series].reset();
}

void refuse_channel_settings(const Settings& settings) {
  const CleanSettings& clean = settings.clean;
  if (!clean.mask.empty() || !clean.channels.empty() || clean.zero_dm) {
    throw InputError("masks, channel lists and zero-DM subtraction are for channelised data");
  }
  if (settings.dm && settings.dm->step) {
    throw InputError("is already dedispersed, so --dm can choose among files, but takes no step");
  }
}

/// Leaves out the series whose DM is not among those asked for.
void choose_by_dm(Observation& observation, const TrialSpan& span) {
  Count left_out = 0;
  for (Count series = 0; series < std::ssize(observation.inputs); ++series) {
    std::optional<SeriesHeader>& header = observation.inputs[series];
    if (header && !header->dm) {
      fail(observation, series, fmt::format("{}: has no DM for --dm to choose by", header->path));
    } else if (header && (*header->dm < span.min || *header->dm > span.max)) {
      header.reset();
      ++left_out;
    }
  }
  if (left_out == std::ssize(observation.inputs)) {
    throw InputError("{}: is already dedispersed, and no file has a DM from {:g} to {:g}",
                     observation.files.front(), span.min, span.max);
  }
  if (left_out > 0) log::info("{} files lie outside the DMs asked for", left_out);
}

/// One group has all the ranges, as a source in any of them may have aliases in the others.
void schedule_points(Observation& observation, Count series) {
  const Settings& settings = observation.settings;
  const SeriesHeader& header = observation.inputs[series].value();
  try {
    RangeGroup group{.series = {series},
                     .ranges = point_ranges(settings, header),
                     .shape = header.shape,
                     .duration = header.shape.duration()};
    double finest = HUGE_VAL;
    for (const Range& range : group.ranges) finest = std::min(finest, range.finest_bin(0));
    group.motions =
        motion_trials(settings, group.duration, settings.step_smearing * kBinsOfDrift * finest);
    observation.groups.push_back(scheduled(group, observation.plan_of(group), settings));
  } catch (const InputError& error) {
    fail(observation, series, fmt::format("{}: {}", header.path, error.what()));
  }
}

/// Series of one shape share their groups.
void schedule_series(Observation& observation, const ObserveOptions& how) {
  const Settings& settings = observation.settings;
  // What could not be read may have been a filterbank, which these settings would suit.
  if (observation.failures.size() == observation.files.size()) refuse_failed(observation.failures);
  naming_file(observation.files.front(), [&] { refuse_channel_settings(settings); });
  if (settings.dm) choose_by_dm(observation, *settings.dm);
  std::map<Shape, std::vector<Count>> by_shape;
  for (Count series = 0; series < std::ssize(observation.inputs); ++series) {
    const std::optional<SeriesHeader>& header = observation.inputs[series];
    if (header && header->is_points() && how.purpose == Purpose::search) {
      schedule_points(observation, series);
    } else if (header) {
      by_shape[header->shape].push_back(series);
    }
  }

  std::set<std::string> warned;
  for (const auto& [shape, members] : by_shape) {
    if (how.purpose == Purpose::series_only) {
      observation.outputs.push_back(
          {.series = members, .shape = shape, .duration = shape.duration()});
      continue;
    }
    try {
      std::vector<std::string> warnings;
      const Plan whole =
          make_plan(within_reach(settings, shape, std::ssize(members), warnings), shape);
      warnings.insert(warnings.end(), whole.warnings.begin(), whole.warnings.end());
      for (const std::string& warning : warnings) {
        if (warned.insert(warning).second) {
          log::warning("{}: {}", observation.files[members.front()], warning);
        }
      }
      for (const RangeGroup& group : series_groups(settings, whole, members)) {
        const bool is_whole = group.decimation == 1 && group.ranges.size() == whole.ranges.size();
        observation.groups.push_back(is_whole
                                         ? scheduled(group, whole, settings)
                                         : scheduled(group, observation.plan_of(group), settings));
      }
    } catch (const InputError& error) {
      const Count first = members.front();
      std::erase_if(observation.groups,
                    [&](const RangeGroup& group) { return group.series.front() == first; });
      for (const Count series : members) {
        fail(observation, series, fmt::format("{}: {}", observation.files[series], error.what()));
      }
    }
  }
  std::erase_if(observation.groups,
                [](const ScheduledGroup& group) { return group.described.empty(); });
  if (observation.all_groups().empty()) refuse_failed(observation.failures);
  complete(observation, how);
}

}  // namespace

Observation observe_series(RecordedSeries series, const ObserveOptions& how) {
  const auto reader = std::make_shared<SeriesReader>(std::move(series.reopen));
  Observation observation{.settings = how.settings,
                          .files = std::move(series.names),
                          .read = std::bind_front(&SeriesReader::read, reader),
                          .points = std::bind_front(&SeriesReader::points, reader),
                          .inputs = std::move(series.headers)};
  for (const auto& [number, reason] : series.failures) fail(observation, number, reason);
  schedule_series(observation, how);
  return observation;
}

}  // namespace pleat
