#pragma once

#include <optional>
#include <span>
#include <vector>

#include "clean/series/noise_model.hpp"
#include "clean/series/trend.hpp"

namespace pleat {

/// A source with few turns crowds the lowest frequencies, where it looks like red noise. But unlike
/// noise it cancels when the series is subtracted from itself, a whole number of turns later.
class SlowSource {
 public:
  /// Empty unless the nodes vary by more than white noise of about this `variance`, and do largely
  /// cancel. They are those of the coarse level, and `trend` is theirs.
  static std::optional<SlowSource> find(std::vector<BlockMean> nodes, const Trend& trend,
                                        double variance);

  /// Whether all that it leaves is white noise of this variance for each sample.
  [[nodiscard]] bool leaves_only(double variance) const;

  /// Whether it cancels so well that red noise could not have mimicked it.
  [[nodiscard]] bool is_certain() const { return is_certain_; }
  /// Of the noise that it leaves, half way between its harmonics. White noise gives its variance.
  [[nodiscard]] std::vector<SlowPower> noise() const;

 private:
  SlowSource(std::vector<BlockMean> nodes, double lag, bool is_certain)
      : nodes_(std::move(nodes)), lag_(lag), is_certain_(is_certain) {}

  std::vector<BlockMean> nodes_;
  double lag_;  // nodes
  bool is_certain_;
};

}  // namespace pleat
