#include "formats/series/good_times.hpp"

#include <algorithm>

namespace pleat {

GoodTimes common_to(const GoodTimes& first, const GoodTimes& second) {
  GoodTimes both;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    const Bounds<double> shared{std::max(a->min, b->min), std::min(a->max, b->max)};
    if (shared.max > shared.min) both.push_back(shared);
    ++(a->max < b->max ? a : b);
  }
  return both;
}

GoodTimes either_of(GoodTimes first, const GoodTimes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return in_order_and_apart(std::move(first));
}

double good_time_in(const GoodTimes& good, Bounds<double> span) {
  double sum = 0;
  for (auto own = std::ranges::upper_bound(good, span.min, {}, &Bounds<double>::max);
       own != good.end() && own->min < span.max; ++own)
    sum += std::min(own->max, span.max) - std::max(own->min, span.min);
  return sum;
}

}  // namespace pleat
