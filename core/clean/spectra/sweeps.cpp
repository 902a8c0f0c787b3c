#include "clean/spectra/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <ranges>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

/// A pulse that could pass for interference still shows when it is blurred to this share of its
/// sweep. So rows are coadded until the sweep spans from this many cells to twice as many.
constexpr Count kCellsInSweep = 8;
constexpr Count kFewestWidths = 128;  // in the data; what lasts longer is drift
constexpr Count kMostCells = 1 << 18;
constexpr Count kSweptTile = 4096;  // sums that stay in a core's cache
constexpr Count kSigmaProbes = 1024;
constexpr Count kBandParts = 16;

/// In coadds.
struct SweptPulse {
  double share = 0;  // of the greatest delays
  Interval samples;  // with no delay
  double snr = 0;
};

/// A boxcar, less the level that lies one to three widths from it. `totals` are running sums.
double boxcar_at(std::span<const double> totals, Count first, Count width) {
  const auto total = [&](Count widths) {
    return totals[std::clamp<Count>(first + widths * width, 0, std::ssize(totals) - 1)];
  };
  return total(1) - total(0) - (total(4) - total(2) + total(-1) - total(-3)) / 4;
}

Count shift_of(Bounds<double> delays, double scale) {
  return std::llround(scale * std::midpoint(delays.min, delays.max));
}

/// Boxcars over the sum of the rows.
class SweptSum {
 public:
  /// Each row is moved earlier by `scale` times the middle of its delays.
  SweptSum(const RowSet& rows, std::span<const Bounds<double>> delays, double scale) {
    std::vector<float> sum(length_of(rows));
    for (Count first = 0; first < std::ssize(sum); first += kSweptTile) {
      for (std::size_t r = 0; r < rows.size(); ++r) {
        const Count from = first + shift_of(delays[r], scale);
        const Count count = std::min(kSweptTile, std::ssize(sum) - from);
        if (count > 0)
          add_scaled(std::span(rows[r]).subspan(from), 1, std::span(sum).subspan(first, count));
      }
    }
    totals_.resize(sum.size() + 1);
    std::inclusive_scan(sum.begin(), sum.end(), totals_.begin() + 1, std::plus(), 0.0);
  }

  [[nodiscard]] double at(Count first, Count width) const {
    return boxcar_at(totals_, first, width);
  }

  /// As measured, so that red noise counts.
  [[nodiscard]] double sigma(Count width) const {
    std::vector<double> sizes;
    for (Count i = 0; i < std::ssize(totals_); i += ceil_div(std::ssize(totals_), kSigmaProbes))
      sizes.push_back(std::abs(at(i, width)));
    return median_of(std::move(sizes)) / 0.6745;
  }

 private:
  std::vector<double> totals_;
};

/// The S/N of the best run of the band's parts, as a pulse or an impulse may fill only some of it.
/// Of the `variance` of their sum, what is not `white` is common to them all.
double best_of_band(std::span<const double> parts, double variance, double white) {
  double best = 0;
  for (std::size_t begin = 0; begin < parts.size(); ++begin) {
    double sum = 0;
    for (std::size_t end = begin + 1; end <= parts.size(); ++end) {
      sum += parts[end - 1];
      const double share = static_cast<double>(end - begin) / static_cast<double>(parts.size());
      best = std::max(best, sum * std::abs(sum) / (share * (white + share * (variance - white))));
    }
  }
  return std::sqrt(best);
}

/// By how much the S/N of a boxcar along the sweep passes that of any with no sweep. Whatever
/// reaches the rows at once is as strong with none.
double lead_of_sweep(const RowSet& rows, std::span<const Bounds<double>> delays, double scale,
                     Interval boxcar, double variance, double white) {
  const Count width = boxcar.size();
  const Count reach = shift_of(delays.back(), scale) + width;
  const Interval window{std::max<Count>(boxcar.begin - 4 * width, 0),
                        std::min(boxcar.begin + reach + 4 * width, length_of(rows))};
  const Count parts = std::min(std::ssize(rows), kBandParts);
  std::vector<double> totals(window.size() + 1);
  std::vector<double> swept(parts);
  std::vector straight(width + reach, swept);
  for (Count r = 0; r < std::ssize(rows); ++r) {
    std::inclusive_scan(rows[r].begin() + window.begin, rows[r].begin() + window.end,
                        totals.begin() + 1, std::plus(), 0.0);
    const Count part = r * parts / std::ssize(rows);
    const Count first = boxcar.begin - window.begin;
    swept[part] += boxcar_at(totals, first + shift_of(delays[r], scale), width);
    for (Count i = 0; i < std::ssize(straight); ++i)
      straight[i][part] += boxcar_at(totals, first - width + i, width);
  }
  double rival = 0;
  for (const std::vector<double>& own : straight)
    rival = std::max(rival, best_of_band(own, variance, white));
  return best_of_band(swept, variance, white) - rival;
}

/// The rows are sums of `cell` coadds, and the sweep is in cells.
std::vector<SweptPulse> find_pulses(const RowSet& rows, std::span<const Bounds<double>> delays,
                                    const SweptSum& straight, Count cell, Count sweep) {
  const Count length = length_of(rows);
  const double scale = static_cast<double>(sweep) / delays.back().max;
  const SweptSum swept(rows, delays, scale);
  std::vector<SweptPulse> pulses;
  for (Count width = 1; width <= std::min(length / kFewestWidths, sweep); width *= 2) {
    const double white = 1.25 * static_cast<double>(cell * width * std::ssize(rows));
    const double sigma = std::max(swept.sigma(width), std::sqrt(white));
    const Count stride = ceil_div(width, 4);
    const double least = sigma * least_shown(static_cast<double>(length * kCellsInSweep));
    for (Count first = 0; first + sweep < length; first += stride) {
      const double own = swept.at(first, width);
      if (!(own > least)) continue;
      // The whole band is quicker to ask, and rules out nearly all.
      double rival = 0;
      for (Count other = first - width; other < first + sweep + width; other += stride)
        rival = std::max(rival, straight.at(other, width));
      if (own > rival + sigma &&
          is_shown(gain_of(
              lead_of_sweep(rows, delays, scale, {first, first + width}, sigma * sigma, white))))
        pulses.push_back({scale * static_cast<double>(cell),
                          {first * cell, (first + width) * cell},
                          own / sigma});
    }
  }
  return pulses;
}

void hide(const SweptPulse& pulse, Bounds<double> delays, std::span<float> row) {
  const Count width = pulse.samples.size();
  const auto place = [&](double delay, Count widths) {
    const Count coadd = pulse.samples.begin + std::llround(pulse.share * delay) + widths * width;
    return row.begin() + std::clamp<Count>(coadd, 0, std::ssize(row));
  };
  const auto before = place(delays.min, -5);
  const auto begin = place(delays.min, -1);
  const auto end = place(delays.max, 2);
  const auto after = place(delays.max, 6);
  const auto count = static_cast<float>(std::max<Count>((begin - before) + (after - end), 1));
  std::fill(begin, end, (std::reduce(before, begin) + std::reduce(end, after)) / count);
}

}  // namespace

double hide_swept_pulses(RowSet& rows, std::span<const Bounds<double>> delays, Count margin,
                         int threads) {
  // Steps of two cells leave at most one of blur.
  std::vector<std::pair<Count, Count>> trials;  // levels, and sweeps
  for (Count level = 0; (length_of(rows) >> level) >= kFewestWidths; ++level) {
    // The finest cells of long data would take most of the time, for sweeps of a few milliseconds.
    if ((length_of(rows) >> level) > kMostCells) continue;
    for (Count sweep = trials.empty() ? 4 : kCellsInSweep; sweep < 2 * kCellsInSweep; sweep += 2) {
      if (static_cast<double>((sweep - 1) << level) < delays.back().max)
        trials.emplace_back(level, sweep);
    }
  }
  if (trials.empty()) return 0;
  std::vector<RowSet> coarser(trials.back().first, RowSet(rows.size()));
  const auto cells = [&](Count level) -> const RowSet& {
    return level == 0 ? rows : coarser[level - 1];
  };
  parallel_for(std::ssize(rows), threads, [&](Count r, int) {
    for (Count level = 0; level < std::ssize(coarser); ++level) {
      const std::vector<float>& finer = cells(level)[r];
      std::vector<float>& sums = coarser[level][r];
      sums.resize(finer.size() / 2);
#pragma omp simd
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = finer[2 * i] + finer[2 * i + 1];
    }
  });

  std::vector<std::optional<SweptSum>> straight(coarser.size() + 1);
  parallel_for(std::ssize(straight), threads, [&](Count level, int) {
    if (level >= trials.front().first) straight[level].emplace(cells(level), delays, 0);
  });
  std::vector<std::vector<SweptPulse>> found(trials.size());
  parallel_for(std::ssize(trials), threads, [&](Count i, int) {
    const auto [level, sweep] = trials[i];
    found[i] = find_pulses(cells(level), delays, straight[level].value(), Count{1} << level, sweep);
    std::erase_if(found[i], [&](const SweptPulse& own) {
      return own.samples.begin < margin ||
             own.samples.begin + (sweep << level) > length_of(rows) - margin;
    });
  });
  parallel_for(std::ssize(rows), threads, [&](Count r, int) {
    for (const std::vector<SweptPulse>& pulses : found) {
      for (const SweptPulse& pulse : pulses) hide(pulse, delays[r], rows[r]);
    }
  });
  double best = 0;
  for (const SweptPulse& pulse : found | std::views::join) best = std::max(best, pulse.snr);
  return best;
}

}  // namespace pleat
