#include "search/look/trial_choice.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace pleat {
namespace {

constexpr Count kNeighbourDms = 2;  // on each side of the nearest
constexpr double kPeriodSlack = 1.001;

TrialFilter filter_of(std::set<TrialKey> keys) {
  return [keys = std::move(keys)](const TrialKey& key) { return keys.contains(key); };
}

/// The places within `reach` of the item that is least far.
Interval around_nearest(const auto& items, Count reach, const auto& distance) {
  const Count nearest = std::ranges::min_element(items, {}, distance) - items.begin();
  return {std::max<Count>(nearest - reach, 0), std::min(nearest + reach + 1, std::ssize(items))};
}

}  // namespace

// The first series is among them, as that is where undispersed sources are.
TrialFilter spread_trials(const Observation& observation) {
  std::set<TrialKey> keys;
  for (const RangeGroup& group : observation.groups) {
    const Count motions = std::ssize(group.motions);
    const Count stride = look_stride(motions);
    const Count rest = std::ranges::find(group.motions, Motion()) - group.motions.begin();
    for (Count member = 0; member < std::ssize(group.series);
         member += look_stride(std::ssize(group.series))) {
      for (Count motion = motions / 2 % stride; motion < motions; motion += stride)
        keys.insert(key_of(group, member * motions + motion));
      if (rest < motions && !group.motions.back().is_parabolic())
        keys.insert(key_of(group, member * motions + rest));
    }
  }
  return filter_of(std::move(keys));
}

TrialFilter trials_near(const Observation& observation, const PulseTrain& train,
                        const SeriesPeak& seen) {
  const Count series = seen.series;
  const auto dm_error = [&](Count own) {
    return std::abs(observation.inputs[own].value().dm.value_or(0) - train.dm);
  };
  // A source that showed by a harmonic may lie beyond every range. Its pulses are still wanted.
  const auto distance = [&](const RangeGroup& group) {
    double factor = HUGE_VAL;
    if (group.is_points()) return factor;
    for (const Range& range : group.ranges) {
      factor = std::min(factor, std::max({range.period.min / train.period,
                                          train.period / range.period.max, kPeriodSlack}));
    }
    return factor;
  };
  const double least = distance(*std::ranges::min_element(observation.groups, {}, distance));
  std::set<TrialKey> keys;
  for (const RangeGroup& group : observation.groups) {
    if (distance(group) > least) continue;
    // Only spectra tell a source's DM.
    const Interval members =
        observation.is_filterbank()
            ? around_nearest(group.series, kNeighbourDms, dm_error)
            : around_nearest(group.series,
                             std::min(look_stride(std::ssize(group.series)), kLongestStride) - 1,
                             [&](Count own) { return std::abs(own - series); });
    const Interval motions = around_nearest(group.motions, 1, [&](const Motion& own) {
      // The look has tried every jerk or orbit, and their order says little of their likeness.
      if (!group.motions.back().is_parabolic()) return own == seen.motion ? 0.0 : 1.0;
      return std::abs(own.accel - train.motion.accel);
    });
    for (Count member = members.begin; member < members.end; ++member) {
      for (Count motion = motions.begin; motion < motions.end; ++motion)
        keys.insert(key_of(group, member * std::ssize(group.motions) + motion));
    }
  }
  return filter_of(std::move(keys));
}

TrialFilter trials_at_rest(const Observation& observation, std::span<const double> dms) {
  std::set<TrialKey> keys;
  for (const RangeGroup& group : observation.groups) {
    const Count motion = around_nearest(group.motions, 0, [&](const Motion& own) {
                           return greatest_rate(own, group.duration);
                         }).begin;
    for (const double dm : dms) {
      const Interval members = around_nearest(group.series, 1, [&](Count own) {
        return std::abs(observation.inputs[own].value().dm.value_or(0) - dm);
      });
      for (Count member = members.begin; member < members.end; ++member)
        keys.insert(key_of(group, member * std::ssize(group.motions) + motion));
    }
  }
  return filter_of(std::move(keys));
}

}  // namespace pleat
