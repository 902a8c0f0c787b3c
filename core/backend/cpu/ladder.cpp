#include "backend/cpu/ladder.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>

#include "base/wide_loops.hpp"

namespace pleat::cpu {
namespace {

using ladder::kLevels;
using ladder::kRun;

constexpr Count kHaloRuns = Count{1} << (kLevels - 1);
constexpr Count kHeldRuns = ladder::kTileRuns + 2 * kHaloRuns;

/// A tile is held with a row for each cell of a run, so that vector lanes take neighbouring runs.
class LadderTile {
 public:
  /// Sets the next pass's coadds.
  PLEAT_WIDE_LOOPS void climb(const ladder::Pass& pass, std::span<const float> coadds,
                              const SampleScale& scale, Interval runs, float snr_min,
                              float least_noise, std::span<float> sums, std::vector<Boxcar>& hits) {
    count_ = runs.size();
    load(coadds, scale, runs.begin);
    for (Count cell = kRun, from = 0; cell < std::ssize(cells_); ++cell, from += 2) {
#pragma omp simd
      for (Count run = 0; run < kHeldRuns; ++run)
        cells_[cell][run] = cells_[from][run] + cells_[from + 1][run];
    }
    std::copy_n(&cells_.back()[kHaloRuns], count_, &sums[runs.begin]);
    measure_baselines();

    std::array<float, kLevels + 1> noise{};  // of single coadds, and then by level
    noise[0] = std::max(measure(0, 1), least_noise);
    if (!(noise[0] > 0)) return;
    std::ranges::fill(best_, 0.0F);
    if (pass.tries_single()) keep_best(0, 1, noise[0]);
    for (int level = 0; level < pass.levels; ++level) {
      noise[level + 1] = std::max(noise[0], measure(level, 3));
      keep_best(level, 3, noise[level + 1]);
      scan(level, 2);
      keep_best(level, 2, noise[level + 1]);
    }
    for (Count run = 0; run < count_; ++run) {
      if (!(best_[run] > snr_min)) continue;
      const Boxcar hit = best_of(pass, run, (runs.begin + run) * kRun, noise);
      if (hit.snr > snr_min) hits.push_back(hit);
    }
  }

 private:
  using Row = std::array<float, kHeldRuns>;

  static float span_of(int level) {
    return static_cast<float>(((2 << level) + 1) * kRun);
  }
  static float sigma_of(int level, Count cells) {
    const auto width = static_cast<float>(cells << level);
    return std::sqrt(width * (1 - width / span_of(level)));
  }

  /// By run. The cell may lie in the next one.
  [[nodiscard]] const float* cell(int level, Count place) const {
    const Count each = kRun >> level;
    return &cells_[2 * kRun - 2 * each + place % each][kHaloRuns + place / each];
  }

  void load(std::span<const float> coadds, const SampleScale& scale, Count first_run) {
    const Count length = std::ssize(coadds);
    const auto scaled = [pivot = scale.pivot, gain = scale.gain](float value) {
      return std::isnan(value) ? 0 : (value - pivot) * gain;
    };
    const Count first = (first_run - kHaloRuns) * kRun;
    if (first >= 0 && first + kHeldRuns * kRun <= length) {
      for (Count i = 0; i < kRun; ++i) {
#pragma omp simd
        for (Count run = 0; run < kHeldRuns; ++run)
          cells_[i][run] = scaled(coadds[first + run * kRun + i]);
      }
      return;
    }
    for (Count i = 0; i < kHeldRuns * kRun; ++i) {
      const Count place = first + i;
      const Count mirrored = place < 0 ? -1 - place : std::min(place, 2 * length - 1 - place);
      cells_[i % kRun][i / kRun] = scaled(coadds[std::clamp<Count>(mirrored, 0, length - 1)]);
    }
  }

  void measure_baselines() {
    const float* sums = &cells_.back()[kHaloRuns];
    Row total;
    std::copy_n(sums, count_, total.begin());
    for (int level = 0, away = 1; level < kLevels; ++level) {
      for (; away <= 1 << level; ++away) {
#pragma omp simd
        for (Count run = 0; run < count_; ++run) total[run] += sums[run - away] + sums[run + away];
      }
      for (Count run = 0; run < count_; ++run) baselines_[level][run] = total[run] / span_of(level);
    }
  }

  /// Sets each run's greatest boxcar of so many cells, and the sum of their sizes.
  void scan(int level, Count cells) {
    const auto width = static_cast<float>(cells << level);
    const float* baselines = baselines_[level].data();
    std::ranges::fill(greatest_, 0.0F);
    std::ranges::fill(sizes_, 0.0F);
    for (Count place = 0; place < kRun >> level; ++place) {
      const float* first = cell(level, place);
      const float* second = cells > 1 ? cell(level, place + 1) : zeros_.data();
      const float* third = cells > 2 ? cell(level, place + 2) : zeros_.data();
#pragma omp simd
      for (Count run = 0; run < count_; ++run) {
        const float value = first[run] + second[run] + third[run] - width * baselines[run];
        const float greatest = greatest_[run];
        greatest_[run] = value > greatest ? value : greatest;
        sizes_[run] += std::abs(value);
      }
    }
  }

  /// Scans them, and returns their noise.
  float measure(int level, Count cells) {
    scan(level, cells);
    const Count each = ceil_div(count_, ladder::kSegments);
    std::array<float, ladder::kSegments> room{};
    const std::span means = std::span(room).first(ceil_div(count_, each));
    for (Count i = 0; i < std::ssize(means); ++i) {
      const std::span own = std::span(sizes_).subspan(i * each, std::min(each, count_ - i * each));
      means[i] = std::reduce(own.begin(), own.end()) / static_cast<float>(own.size());
    }
    std::ranges::sort(means);
    const std::span live(std::ranges::lower_bound(means, ladder::kGapShare * means.back()),
                         means.end());
    const int kind = cells == 1 ? -1 : level;
    return live[ladder::quartile_for(kind) * live.size() / 4] / static_cast<float>(kRun >> level) /
           sigma_of(level, cells) * static_cast<float>(ladder::noise_scale(kind, each));
  }

  void keep_best(int level, Count cells, float noise) {
    const float gain = 1 / (sigma_of(level, cells) * noise);
    for (Count run = 0; run < count_; ++run)
      best_[run] = std::max(best_[run], gain * greatest_[run]);
  }

  /// The run starts at coadd `first`.
  [[nodiscard]] Boxcar best_of(const ladder::Pass& pass, Count run, Count first,
                               std::span<const float> noise) const {
    Boxcar best;
    const auto try_all = [&](int level, Count cells, float sigma) {
      for (Count place = 0; place < kRun >> level; ++place) {
        const Interval own{first + (place << level), first + ((place + cells) << level)};
        float value = -static_cast<float>(own.size()) * baselines_[level][run];
        for (Count i = place; i < place + cells; ++i) value += cell(level, i)[run];
        const float snr = value / (sigma_of(level, cells) * sigma);
        if (own.end <= pass.length && snr > best.snr)
          best = {{own.begin * pass.coadd(), own.end * pass.coadd()}, snr};
      }
    };
    if (pass.tries_single()) try_all(0, 1, noise[0]);
    for (int level = 0; level < pass.levels; ++level) {
      for (const Count cells : {2, 3}) try_all(level, cells, noise[level + 1]);
    }
    return best;
  }

  Count count_ = 0;                        // runs
  std::array<Row, 2 * kRun - 1> cells_{};  // level by level, up to the runs' sums
  std::array<Row, kLevels> baselines_{};
  Row zeros_{}, greatest_{}, sizes_{}, best_{};
};

}  // namespace

std::vector<Boxcar> climb_ladder(const LadderJob& job, std::span<const float> samples,
                                 const SampleScale& scale) {
  const auto tile = std::make_unique<LadderTile>();
  std::vector<Boxcar> hits;
  std::vector<float> coadds;
  for (const ladder::Pass& pass : job.passes) {
    std::vector<float> sums(pass.runs());
    for (Count number = 0; number < pass.tiles(); ++number) {
      tile->climb(pass, pass.index == 0 ? samples : std::span(coadds).first(pass.length),
                  pass.index == 0 ? scale : SampleScale(), pass.tile(number), job.snr_min,
                  scale.gain * job.least_noise_in(pass), sums, hits);
    }
    coadds = std::move(sums);
  }
  return hits;
}

}  // namespace pleat::cpu
