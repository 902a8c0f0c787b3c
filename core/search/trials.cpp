#include "search/trials.hpp"

#include <algorithm>

namespace pleat {
namespace {

constexpr Count kMostTaken = 1 << 16;

}  // namespace

TrialKey key_of(const RangeGroup& group, Count trial) {
  const Count motions = std::ssize(group.motions);
  return {group.series[trial / motions], group.ranges.empty() ? 0 : group.ranges.front().number,
          trial % motions};
}

const RangeGroup& group_of(const Observation& observation, const TrialKey& key) {
  return *std::ranges::find_if(observation.groups, [&](const RangeGroup& group) {
    return key_of(group, 0).range == key.range &&
           std::ranges::binary_search(group.series, key.series);
  });
}

std::pair<float, TrialKey> TrialResult::standing() const {
  return {peaks.empty() ? 0 : -std::ranges::max_element(peaks, {}, &Peak::snr)->snr, key};
}

TrialQueue::TrialQueue(const Observation& observation, TrialFilter wanted, Count takers)
    : observation_(observation),
      wanted_(std::move(wanted)),
      takers_(takers),
      next_(observation.groups.size()) {
  for (const RangeGroup& group : observation.groups) {
    Count& count = counts_.emplace_back(group.trials());
    for (Count trial = 0; trial < group.trials(); ++trial) {
      if (!wanted_(key_of(group, trial))) --count;
    }
  }
}

double TrialQueue::work() const {
  double total = 0;
  for (std::size_t group = 0; group < counts_.size(); ++group) {
    total +=
        static_cast<double>(counts_[group]) * static_cast<double>(observation_.groups[group].work);
  }
  return total;
}

std::vector<Count> TrialQueue::take(Count group_index, Count most_series) {
  const RangeGroup& group = observation_.groups[group_index];
  // Small enough shares that a faster taker can come back for more.
  const Count most =
      std::min(kMostTaken, ceil_div(counts_[group_index], takers_ == 1 ? 1 : 8 * takers_));
  const std::scoped_lock lock(mutex_);
  std::vector<Count> trials;
  Count last_series = -1;
  for (Count& next = next_[group_index]; next < group.trials() && std::ssize(trials) < most;
       ++next) {
    const TrialKey key = key_of(group, next);
    if (!wanted_(key)) continue;
    if (key.series != last_series && most_series-- == 0) break;
    last_series = key.series;
    trials.push_back(next);
  }
  return trials;
}

void TrialQueue::close() {
  const std::scoped_lock lock(mutex_);
  for (std::size_t group = 0; group < next_.size(); ++group) {
    next_[group] = observation_.groups[group].trials();
  }
}

}  // namespace pleat
