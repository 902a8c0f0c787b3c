#include "candidates/refine/standard.hpp"

#include <algorithm>

namespace pleat::refine {

double peak_of(std::span<const double> standard) {
  constexpr double kFlat = 1e-6;  // of its height
  const Count size = std::ssize(standard);
  const auto [low, high] = std::ranges::minmax(standard);
  const auto at = [&](Count i) { return standard[(i + size) % size]; };
  const Count top = std::ranges::max_element(standard) - standard.begin();
  Count first = top;
  Count last = top;
  while (last - first < size && high - at(first - 1) < kFlat * (high - low)) --first;
  while (last - first < size && high - at(last + 1) < kFlat * (high - low)) ++last;
  const double bend = 2 * high - at(top - 1) - at(top + 1);
  const double place = last > first || !(bend > 0)
                           ? static_cast<double>(first + last) / 2
                           : static_cast<double>(top) + (at(top + 1) - at(top - 1)) / (2 * bend);
  return place / static_cast<double>(size);
}

std::vector<double> from_0_to_1(std::vector<double> standard) {
  const auto [low, high] = std::ranges::minmax(standard);
  for (double& value : standard) value = (value - low) / (high - low);
  return standard;
}

Harmonics harmonics_of(std::span<const double> standard, Count count) {
  const Count size = std::ssize(standard);
  Harmonics own = Transformer(size).to_harmonics(standard, std::min(count, (size - 1) / 2));
  move_earlier(own, peak_of(standard));
  own.resize(count);
  return own;
}

}  // namespace pleat::refine
