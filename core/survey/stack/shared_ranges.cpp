#include "survey/stack/shared_ranges.hpp"

#include <map>

namespace pleat::stack {
namespace {

constexpr double kMuchFiner = 1.5;
constexpr double kSliver = 1.01;  // factor in period; the ends of epochs' ranges differ a little

std::vector<SharedRange> own_ranges(const Epoch& epoch) {
  std::map<Count, SharedRange> by_number;
  for (const ScheduledGroup& group : epoch.observation.groups) {
    for (const SearchedRange& range : group.described) {
      const SharedRange first{range, {}, epoch.header().shape.duration()};
      std::vector<Count>& series = by_number.try_emplace(range.range, first).first->second.series;
      series.insert(series.end(), group.series.begin(), group.series.end());
    }
  }
  std::vector<SharedRange> all;
  all.reserve(by_number.size());
  for (auto& [number, own] : by_number) all.push_back(std::move(own));
  return all;
}

/// What is left of `own` without the periods of `other`.
std::vector<SharedRange> outside(const SharedRange& own, const SearchedRange& other) {
  if (other.period_max <= own.range.period_min || other.period_min >= own.range.period_max)
    return {own};
  std::vector<SharedRange> parts{own, own};
  parts[0].range.period_max = other.period_min;
  parts[1].range.period_min = other.period_max;
  std::erase_if(parts, [](const SharedRange& part) {
    return part.range.period_max < kSliver * part.range.period_min;
  });
  return parts;
}

void cut(std::vector<SharedRange>& ranges, const SearchedRange& other) {
  for (const SharedRange& own : std::exchange(ranges, {}))
    std::ranges::move(outside(own, other), std::back_inserter(ranges));
}

}  // namespace

std::vector<SharedRange> shared_ranges(const Epoch& model, std::span<const Epoch> epochs) {
  std::vector<SharedRange> all = own_ranges(model);
  const std::vector<Count> finest_series = all.front().series;
  bool has_changed = false;
  for (const Epoch& epoch : epochs) {
    for (SharedRange& offered : own_ranges(epoch)) {
      offered.series = finest_series;
      std::vector<SharedRange> parts{offered};
      for (const SharedRange& own : all) {
        if (own.step() < kMuchFiner * offered.step()) cut(parts, own.range);
      }
      for (SharedRange& part : parts) {
        cut(all, part.range);
        all.push_back(std::move(part));
        has_changed = true;
      }
    }
  }
  if (!has_changed) return all;
  std::ranges::sort(all, {}, [](const SharedRange& own) { return own.range.period_min; });
  for (Count i = 0; i < std::ssize(all); ++i) all[i].range.range = i;
  return all;
}

}  // namespace pleat::stack
