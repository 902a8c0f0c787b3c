#include "plan/plan_parts.hpp"

#include <algorithm>

namespace pleat {

PlanPart::PlanPart(const Plan& whole, Interval ranges) : whole_(&whole), ranges_(ranges) {
  if (ranges.size() == std::ssize(whole.ranges)) return;
  own_ = std::make_shared<const Plan>(
      Plan{.settings = whole.settings,
           .machine = whole.machine,
           .shape = whole.shape,
           .ranges = {whole.ranges.begin() + ranges.begin, whole.ranges.begin() + ranges.end}});
}

double PlanPart::share() const {
  return static_cast<double>(plan().work()) / static_cast<double>(whole_->work());
}

Count PlanPart::first_trial() const {
  Count first = 0;
  for (Count range = 0; range < ranges_.begin; ++range) first += whole_->ranges[range].trials();
  return first;
}

void PlanPart::add_to(SeriesResult& whole, SeriesResult found) const {
  if (ranges_.begin == 0 || found.flat) {
    whole = std::move(found);
  } else if (!whole.flat) {
    if (found.precision == Precision::half) whole.precision = Precision::half;
    for (const Peak& peak : found.peaks) whole.peaks.emplace_back(peak).range += ranges_.begin;
    std::ranges::move(found.periodograms, std::back_inserter(whole.periodograms));
    std::ranges::move(found.floor_samples, std::back_inserter(whole.floor_samples));
  }
}

std::vector<PlanPart> parts_of(const Plan& plan) {
  std::vector<PlanPart> parts;
  for (Count first = 0, end = 1; first < std::ssize(plan.ranges); ++end) {
    if (end < std::ssize(plan.ranges) &&
        go_together(plan.ranges[first].range, plan.ranges[end].range))
      continue;
    parts.emplace_back(plan, Interval{first, end});
    first = end;
  }
  return parts;
}

}  // namespace pleat
