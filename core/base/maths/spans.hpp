#pragma once

#include <algorithm>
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

}  // namespace pleat
