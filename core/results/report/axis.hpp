#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/time_units.hpp"

namespace pleat::picture {

struct Axis {
  std::string label;  // with its unit
  double min = 0;
  double max = 1;
  bool counts = false;  // so its ticks are whole numbers

  /// 0 at `min`, and 1 at `max`.
  [[nodiscard]] double share_at(double value) const { return (value - min) / (max - min); }
};

/// It holds 0 and all the finite values, with room to spare.
Axis axis_from_zero(std::string label, std::span<const double> values);

/// The edges of the cells that have these rising centres, of which there is at least one.
std::vector<double> edges_around(std::span<const double> centres);
std::vector<double> even_edges(double first, double last, Count cells);

struct Tick {
  double value = 0;
  std::string label;  // empty for a minor one
};

/// Labelled at multiples of 1, 2 or 5 times a power of ten: the closest that cut the axis into no
/// more than `parts`. There are none if its ends cannot be told apart.
std::vector<Tick> round_ticks(const Axis& axis, double parts);

/// Rounded to so many decimals, which may be negative, and with a true minus sign.
std::string decimal_text(double value, int decimals);
/// Those that show so many digits of `size`.
int decimals_for(double size, int digits);
/// As journals print it.
std::string_view unit_symbol(const TimeUnit& unit);

}  // namespace pleat::picture
