#pragma once

#include <span>

#include "formats/series/column_roles.hpp"

namespace pleat {

/// Gathers a light curve's rows, and turns their errors into weights.
class LightCurve {
 public:
  explicit LightCurve(const ColumnRoles& roles) : roles_(roles) {}

  /// `cell` gives the row's number in a column.
  void add(double time, const std::function<double(std::size_t)>& cell);
  [[nodiscard]] Count rows() const { return std::ssize(rows_.times); }
  [[nodiscard]] TimedValues finish() &&;

 private:
  ColumnRoles roles_;
  TimedValues rows_;  // the weights are exposures until it is finished
  std::vector<double> errors_;
};

/// Rows without a time are left out.
TimedValues in_time_order(TimedValues rows);

/// One star's sectors, each brought to the level of the first.
TimedValues joined_sectors(std::span<const std::function<TimedValues()>> sectors);

/// Of rows that are in order, with times in `unit` seconds, from the time `start`. Those within
/// `step` seconds are merged.
Points points_of(TimedValues rows, double start, double unit, double step);

/// Scales the values so that a plain sum of them, less their mean, is a weighted one. Those of
/// little weight become NaN. They are in the order of time.
void apply_weights(std::span<double> values, std::span<const double> weights);

}  // namespace pleat
