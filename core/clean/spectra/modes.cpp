#include "clean/spectra/modes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/linear_algebra.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

constexpr Count kFewestDifferences = 16;
constexpr Count kDifferenceTile = 512;  // of every sub-band: stays in a core's cache
constexpr Count kCovarianceShares = 32;
/// A mode that adds less than this share to the noise does no harm.
constexpr double kHarmlessExcess = 0.05;

/// The covariance of the differences between neighbouring cells of one length.
struct TimeScale {
  std::vector<double> covariance;
  double draws = 0;
  std::vector<Eigenpair> pairs;
  double limit = 0;  // the most that noise gives in any direction

  [[nodiscard]] double along(std::span<const double> direction) const {
    double sum = 0;
    for (std::size_t i = 0; i < direction.size(); ++i) {
      sum += direction[i] * std::inner_product(direction.begin(), direction.end(),
                                               &covariance[i * direction.size()], 0.0);
    }
    return sum;
  }
};

/// Adds to the lower triangle. `tile` has whole fours of rows.
void add_products(std::span<const float> tile, Count rows, std::span<double> products) {
  for (Count i = 0; i < rows; ++i) {
    const float* own = &tile[i * kDifferenceTile];
    for (Count j = 0; j <= i; j += 4) {
      const float* other = &tile[j * kDifferenceTile];
      float a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
      for (Count t = 0; t < kDifferenceTile; ++t) {
        a += own[t] * other[t];
        b += own[t] * other[t + kDifferenceTile];
        c += own[t] * other[t + 2 * kDifferenceTile];
        d += own[t] * other[t + 3 * kDifferenceTile];
      }
      const float sums[] = {a, b, c, d};
      for (Count k = j; k <= std::min(i, j + 3); ++k) products[i * rows + k] += sums[k - j];
    }
  }
}

/// One level of Haar's transform. `sums` gets what is left for the next.
TimeScale measure_scale(const RowSet& cells, RowSet& sums, int threads) {
  const Count rows = std::ssize(cells);
  const Count length = length_of(cells) / 2;
  const Count tiles = ceil_div(length, kDifferenceTile);
  const Count shares = std::min(tiles, kCovarianceShares);
  const float half = std::sqrt(0.5F);
  sums.resize(rows);
  parallel_for(rows, threads, [&](Count r, int) { sums[r].resize(length); });
  std::vector<std::vector<double>> products(shares, std::vector<double>(rows * rows));
  parallel_for(shares, threads, [&](Count share, int) {
    std::vector<float> tile(round_up(rows, 4) * kDifferenceTile);
    for (Count index = share * tiles / shares; index < (share + 1) * tiles / shares; ++index) {
      const Count first = index * kDifferenceTile;
      const Count count = std::min(kDifferenceTile, length - first);
      if (count < kDifferenceTile) std::ranges::fill(tile, 0.0F);
      for (Count r = 0; r < rows; ++r) {
        const float* pairs = &cells[r][2 * first];
#pragma omp simd
        for (Count t = 0; t < count; ++t) {
          tile[r * kDifferenceTile + t] = half * (pairs[2 * t] - pairs[2 * t + 1]);
          sums[r][first + t] = half * (pairs[2 * t] + pairs[2 * t + 1]);
        }
      }
      add_products(tile, rows, products[share]);
    }
  });

  TimeScale scale{std::vector<double>(rows * rows), static_cast<double>(length)};
  for (const std::vector<double>& own : products) {
    for (Count i = 0; i < rows; ++i) {
      for (Count j = 0; j < rows; ++j)
        scale.covariance[i * rows + j] += own[std::max(i, j) * rows + std::min(i, j)] / scale.draws;
    }
  }
  return scale;
}

/// Noise that is red in every sub-band by itself raises all eigenvalues, and so the limit.
void set_limit(TimeScale& scale, Count rows) {
  scale.pairs = eigenpairs(scale.covariance, rows);
  const auto size = static_cast<double>(rows);
  const auto [fewer, more] = std::minmax(size, scale.draws);
  const double white_median = (more - fewer / 3) / scale.draws;
  const double level = scale.pairs[static_cast<Count>(fewer) / 2].value / white_median;
  scale.limit = std::max(level, 1.0) * (noise_edge(rows, scale.draws) + kHarmlessExcess);
}

}  // namespace

std::vector<std::vector<double>> find_modes(const RowSet& subbands, Count most, int threads) {
  std::vector<TimeScale> scales;
  RowSet cells;
  for (const RowSet* finer = &subbands; length_of(*finer) >= 2 * kFewestDifferences;
       finer = &cells) {
    RowSet sums;
    scales.push_back(measure_scale(*finer, sums, threads));
    cells = std::move(sums);
  }
  parallel_for(std::ssize(scales), threads,
               [&](Count i, int) { set_limit(scales[i], std::ssize(subbands)); });

  std::vector<std::pair<const TimeScale*, const Eigenpair*>> seen;
  for (const TimeScale& scale : scales) {
    for (const Eigenpair& pair : scale.pairs) {
      if (pair.value > scale.limit) seen.emplace_back(&scale, &pair);
    }
  }
  // The further an eigenvalue is above the noise's, the better its vector is known.
  std::ranges::stable_sort(seen, std::greater(), [](const auto& own) {
    return (own.second->value / own.first->limit - 1) * own.first->draws;
  });

  // One source of interference shows at many scales. Only what is new in a vector is kept, and only
  // if that stands out by itself.
  std::vector<std::vector<double>> modes;
  for (const auto& [scale, pair] : seen) {
    if (std::ssize(modes) == most) break;
    std::vector<double> rest = pair->vector;
    if (orthonormalise(rest, modes) >= 1e-6 && scale->along(rest) > scale->limit)
      modes.push_back(std::move(rest));
  }
  return modes;
}

}  // namespace pleat
