#include "formats/common/intensity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/maths/medians.hpp"

namespace pleat {
namespace {

// Shares of the first IF's height over the last two.
constexpr double kMostPolarised = 0.2;
constexpr double kLeastSecondPower = 0.4;

}  // namespace

Count ifs_to_sum(SeriesHeader& header, Count ifs, const InputOptions& options, Count& unnamed_ifs) {
  if (options.ifs > ifs)
    throw InputError("{}: --ifs is {}, but it has {}", header.path, *options.ifs, ifs);
  header.summed_ifs = options.ifs.value_or(0);
  if (ifs > 2 && !options.ifs) unnamed_ifs = ifs;
  return options.ifs.value_or(ifs == 2 ? 2 : 1);
}

std::optional<Count> ifs_by_level(Count ifs, Count channels,
                                  const std::function<std::vector<float>(Count)>& read) {
  if (ifs != 4) return std::nullopt;
  std::array<double, 4> levels{};
  std::vector<double> steps;
  std::vector<float> before;
  for (Count last = 0; last < ifs; ++last) {
    std::vector<float> sums = read(last + 1);
    std::vector<double> own;
    for (Count i = 0; i < std::ssize(sums); ++i) {
      const double value = sums[i] - (last == 0 ? 0.0 : before[i]);
      if (std::isfinite(value)) own.push_back(value);
      if (last == 0 && i >= channels && std::isfinite(value - sums[i - channels]))
        steps.push_back(std::abs(value - sums[i - channels]));
    }
    if (own.empty() || steps.empty()) return std::nullopt;
    levels[last] = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size());
    before = std::move(sums);
  }
  const double noise = median_of(std::move(steps));  // nearly the standard deviation
  const double zero = (levels[2] + levels[3]) / 2;
  const double height = levels[0] - zero;
  if (!(std::abs(height) > noise / 2) ||
      std::abs(levels[2] - levels[3]) > 2 * kMostPolarised * std::abs(height))
    return std::nullopt;
  const double second = (levels[1] - zero) / height;
  if (second > kLeastSecondPower) return 2;
  return second < kMostPolarised ? std::optional<Count>(1) : std::nullopt;
}

}  // namespace pleat
