#pragma once

#include "survey/stack/epoch.hpp"

namespace pleat::stack {

/// A range of the stack's own.
struct SharedRange {
  SearchedRange range;
  std::vector<Count> series;  // of the model
  double duration = 0;        // seconds, of the epoch that it is taken from

  /// Hz, between its trials.
  [[nodiscard]] double step() const { return 1 / (static_cast<double>(range.bins_min) * duration); }
};

/// The model's ranges, by rising period. Where another epoch reaches further or resolves much more,
/// its ranges take their place.
std::vector<SharedRange> shared_ranges(const Epoch& model, std::span<const Epoch> epochs);

}  // namespace pleat::stack
