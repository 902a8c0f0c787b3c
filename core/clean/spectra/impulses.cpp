#include "clean/spectra/impulses.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "base/maths/spans.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

constexpr Count kFewestBoxcars = 128;  // what lasts longer is drift, and no impulse
constexpr Count kBoxcarsSampled = 4096;
constexpr Count kPowerTile = 1 << 12;
constexpr double kLoudBlock = 1.5;  // times the usual variance

/// The sum of so many squared Gaussians that is as rare as `sigmas`, after Wilson and Hilferty.
double rare_power(double terms, double sigmas) {
  const double spread = 2 / (9 * terms);
  return terms * std::pow(1 - spread + sigmas * std::sqrt(spread), 3);
}

/// For each place, the sum over the rows of the square of `width` cells' sum. `width` is 1 or 2.
std::vector<float> boxcar_powers(const RowSet& rows, Count width, int threads) {
  std::vector<float> powers(length_of(rows) + 1 - width);
  const auto second = static_cast<float>(width - 1);
  parallel_pieces(std::ssize(powers), kPowerTile, threads, [&](Interval tile, int) {
    for (const std::vector<float>& row : rows) {
#pragma omp simd
      for (Count i = tile.begin; i < tile.end; ++i) {
        const float sum = row[i] + second * row[i + width - 1];
        powers[i] += sum * sum;
      }
    }
  });
  return powers;
}

}  // namespace

// From the narrowest boxcar up. What one finds is taken out, so that wider ones see only the rest.
std::vector<Interval> find_impulses(RowSet rows, Count widest, int threads) {
  const Count length = length_of(rows);
  const auto terms = static_cast<double>(rows.size());
  // Each place is tried at every width.
  const double sigmas = least_shown(static_cast<double>(length * ceil_log2(length)));
  std::vector<Interval> impulses;
  const auto scan = [&](Count cell, Count width) {
    const std::vector<float> powers = boxcar_powers(rows, width, threads);
    std::vector<double> sampled;
    for (std::size_t i = 0; i < powers.size(); i += ceil_div(std::ssize(powers), kBoxcarsSampled))
      sampled.push_back(powers[i]);
    const double usual = std::max(static_cast<double>(cell * width),
                                  median_of(std::move(sampled)) / rare_power(terms, 0));
    const double limit = usual * rare_power(terms, sigmas);
    for (Count i = 0; i < std::ssize(powers); ++i) {
      if (!(powers[i] > limit)) continue;
      const Interval cells{std::max<Count>(i - 1, 0), std::min(i + width + 1, length_of(rows))};
      for (std::vector<float>& row : rows) std::fill_n(&row[cells.begin], cells.size(), 0.0F);
      impulses.push_back({cells.begin * cell, std::min(cells.end * cell, length)});
    }
  };

  if (length >= kFewestBoxcars) scan(1, 1);
  for (Count cell = 1; length_of(rows) >= kFewestBoxcars && 2 * cell <= widest; cell *= 2) {
    scan(cell, 2);
    parallel_for(std::ssize(rows),
                 length_of(rows) * std::ssize(rows) < 32 * kPowerTile ? 1 : threads,
                 [&](Count r, int) {
                   std::vector<float>& row = rows[r];
                   float* values = row.data();
                   const Count pairs = std::ssize(row) / 2;
      // Each sum lands on or before its terms, so neighbouring ones can be made together.
#pragma omp simd
                   for (Count i = 0; i < pairs; ++i) values[i] = values[2 * i] + values[2 * i + 1];
                   row.resize(row.size() / 2);
                 });
  }
  return united(std::move(impulses));
}

std::vector<Interval> find_loud_blocks(const RowSet& rows, Count block, int threads) {
  const std::vector<float> powers = boxcar_powers(rows, 1, threads);
  const auto samples_of = [&](Count b) -> Interval {
    return {b * block, std::min((b + 1) * block, std::ssize(powers))};
  };
  // The median within a block is deaf to short impulses, which are blanked by themselves.
  std::vector<double> levels(ceil_div(std::ssize(powers), block));
  parallel_for(std::ssize(levels), threads, [&](Count b, int) {
    const Interval samples = samples_of(b);
    levels[b] = median_of({powers.begin() + samples.begin, powers.begin() + samples.end});
  });
  const double usual = median_of(levels);
  std::vector<Interval> loud;
  for (Count b = 0; b < std::ssize(levels); ++b) {
    const auto terms = static_cast<double>(samples_of(b).size() * std::ssize(rows));
    // A median is worth about a quarter of the terms.
    if (levels[b] > usual * kLoudBlock &&
        is_shown_in_series(gain_of_variance(levels[b] / usual, terms / 4),
                           static_cast<double>(levels.size())))
      loud.push_back(samples_of(b));
  }
  return united(std::move(loud));
}

}  // namespace pleat
