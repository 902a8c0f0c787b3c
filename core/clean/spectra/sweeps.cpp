#include "clean/spectra/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pleat {
namespace {

constexpr double kLeastSweptSnr = 6;
/// In S/N. Whatever reaches the rows at once has its greatest S/N with no sweep.
constexpr double kLeastSweepGain = 2.5;

/// Of the sum of the rows, each moved earlier by the middle of its delays, or else not at all.
std::vector<double> running_total(const RowSet& rows, std::span<const Interval> delays) {
  std::vector<float> sum(length_of(rows));
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const Count delay = delays.empty() ? 0 : std::midpoint(delays[r].begin, delays[r].end - 1);
    if (delay < std::ssize(sum))
      add_scaled(std::span(rows[r]).subspan(delay), 1, std::span(sum).first(sum.size() - delay));
  }
  std::vector<double> totals(sum.size() + 1);
  std::inclusive_scan(sum.begin(), sum.end(), totals.begin() + 1, std::plus(), 0.0);
  return totals;
}

}  // namespace

void hide_swept_pulses(RowSet& rows, std::span<const Interval> delays, Count widest) {
  const Count length = length_of(rows);
  const Count sweep = delays.back().end;
  const std::vector<double> swept = running_total(rows, delays);
  const std::vector<double> straight = running_total(rows, {});
  for (Count width = 1; width <= std::min(widest, 2 * sweep); width *= 2) {
    // A boxcar, less the level that lies one to three widths from it on each side.
    const double sigma = std::sqrt(1.25 * static_cast<double>(width * std::ssize(rows)));
    const auto snr = [&](const std::vector<double>& totals, Count first) {
      const auto at = [&](Count widths) {
        return totals[std::clamp<Count>(first + widths * width, 0, length)];
      };
      return (at(1) - at(0) - (at(4) - at(2) + at(-1) - at(-3)) / 4) / sigma;
    };
    const Count stride = ceil_div(width, 4);
    for (Count first = 0; first < length; first += stride) {
      const double own = snr(swept, first);
      bool is_swept = own > kLeastSweptSnr;
      for (Count other = first - width; is_swept && other < first + sweep + width; other += stride)
        is_swept = own > snr(straight, other) + kLeastSweepGain;
      for (std::size_t r = 0; is_swept && r < rows.size(); ++r) {
        const auto place = [&](Count coadd) {
          return rows[r].begin() + std::clamp<Count>(first + coadd, 0, length);
        };
        const auto begin = place(delays[r].begin - width);
        const auto end = place(delays[r].end + 2 * width);
        const auto before = place(delays[r].begin - 5 * width);
        const auto after = place(delays[r].end + 6 * width);
        const auto count = static_cast<float>(std::max<Count>((begin - before) + (after - end), 1));
        std::fill(begin, end, (std::reduce(before, begin) + std::reduce(end, after)) / count);
      }
    }
  }
}

}  // namespace pleat
