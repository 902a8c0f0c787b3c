#pragma once

#include <memory>
#include <vector>

#include "plan/plan.hpp"

namespace pleat {

/// Neighbouring ranges of a plan that one method searches in one go.
class PlanPart {
 public:
  /// Keeps a reference to `whole`.
  PlanPart(const Plan& whole, Interval ranges);

  [[nodiscard]] const Plan& plan() const { return own_ ? *own_ : *whole_; }
  [[nodiscard]] Method method() const { return plan().ranges.front().range.method; }
  /// Of the whole plan's work.
  [[nodiscard]] double share() const;
  /// Among the trials of all the whole plan's ranges in turn.
  [[nodiscard]] Count first_trial() const;
  /// Adds what was found in this part to what was found in those before.
  void add_to(SeriesResult& whole, SeriesResult found) const;

 private:
  const Plan* whole_;
  Interval ranges_;
  std::shared_ptr<const Plan> own_;  // null if it is the whole
};

std::vector<PlanPart> parts_of(const Plan& plan);

}  // namespace pleat
