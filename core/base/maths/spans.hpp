#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// Joins the spans that overlap. Those that are empty or NaN are dropped.
inline std::vector<Bounds<double>> in_order_and_apart(std::vector<Bounds<double>> all) {
  std::erase_if(all, [](const Bounds<double>& own) { return !(own.max > own.min); });
  std::ranges::sort(all, {}, &Bounds<double>::min);
  std::vector<Bounds<double>> apart;
  for (const Bounds<double>& own : all) {
    if (apart.empty() || own.min > apart.back().max) apart.push_back(own);
    apart.back().max = std::max(apart.back().max, own.max);
  }
  return apart;
}

/// Sorted and apart.
inline std::vector<Interval> united(std::vector<Interval> first,
                                    const std::vector<Interval>& second = {}) {
  first.insert(first.end(), second.begin(), second.end());
  std::ranges::sort(first, {}, &Interval::begin);
  std::vector<Interval> apart;
  for (const Interval& own : first) {
    if (apart.empty() || own.begin > apart.back().end) apart.push_back(own);
    apart.back().end = std::max(apart.back().end, own.end);
  }
  return apart;
}

inline Count total_size(std::span<const Interval> intervals) {
  Count total = 0;
  for (const Interval& own : intervals) total += own.size();
  return total;
}

}  // namespace pleat
