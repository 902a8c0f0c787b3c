#include "backend/reference/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/maths/moments.hpp"

namespace pleat::reference {
namespace {

using ladder::kRun;

class PassScorer {
 public:
  explicit PassScorer(std::vector<double> coadds) : coadds_(std::move(coadds)) {}

  [[nodiscard]] double sum(Count first, Count count) const {
    const Count length = std::ssize(coadds_);
    double total = 0;
    for (Count i = first; i < first + count; ++i) {
      const Count mirrored = i < 0 ? -1 - i : i < length ? i : 2 * length - 1 - i;
      total += coadds_[std::clamp<Count>(mirrored, 0, length - 1)];
    }
    return total;
  }

  /// Calls visit(first coadd, value) for the run's boxcars of so many cells.
  void for_each_boxcar(Count run, int level, Count cells, const auto& visit) const {
    const Count cell = Count{1} << level;
    const Count span = (2 * cell + 1) * kRun;
    const double share = static_cast<double>(cells * cell) / static_cast<double>(span);
    const double baseline = share * sum((run - cell) * kRun, span);
    const double sigma = std::sqrt(static_cast<double>(cells * cell) * (1 - share));
    for (Count first = run * kRun; first < (run + 1) * kRun; first += cell)
      visit(first, (sum(first, cells * cell) - baseline) / sigma);
  }

  /// Level -1 is that of single coadds.
  [[nodiscard]] double noise(Interval runs, int level) const {
    const Count each = ceil_div(runs.size(), ladder::kSegments);
    std::vector<double> sizes;
    for (Count first = runs.begin; first < runs.end; first += each) {
      WeightedMean size;
      for (Count run = first; run < std::min(first + each, runs.end); ++run) {
        for_each_boxcar(run, std::max(level, 0), level < 0 ? 1 : 3,
                        [&](Count, double value) { size.add(std::abs(value)); });
      }
      sizes.push_back(size.mean());
    }
    std::ranges::sort(sizes);
    std::erase_if(sizes,
                  [least = ladder::kGapShare * sizes.back()](double size) { return size < least; });
    return sizes[ladder::quartile_for(level) * sizes.size() / 4] * ladder::noise_scale(level, each);
  }

 private:
  std::vector<double> coadds_;
};

}  // namespace

void score_ladder(const LadderJob& job, std::span<const float> samples, const SampleScale& scale,
                  const BoxcarVisitor& visit) {
  Count earlier_runs = 0;
  for (const ladder::Pass& pass : job.passes) {
    std::vector<double> coadds(pass.length);
    for (Count i = 0; i < pass.length * pass.coadd(); ++i) {
      if (!std::isnan(samples[i])) coadds[i / pass.coadd()] += double{samples[i]} - scale.pivot;
    }
    const PassScorer scorer(std::move(coadds));
    for (Count tile = 0; tile < pass.tiles(); ++tile) {
      const Interval runs = pass.tile(tile);
      const double white = std::max<double>(scorer.noise(runs, -1), job.least_noise_in(pass));
      const auto score = [&](int level, Count cells, double noise) {
        for (Count run = runs.begin; run < runs.end && white > 0; ++run) {
          scorer.for_each_boxcar(run, level, cells, [&](Count first, double value) {
            const Count end = first + (cells << level);
            if (end > pass.length) return;
            visit(earlier_runs + run,
                  {{first * pass.coadd(), end * pass.coadd()}, static_cast<float>(value / noise)});
          });
        }
      };
      if (pass.tries_single()) score(0, 1, white);
      for (int level = 0; level < pass.levels; ++level) {
        const double noise = std::max(white, scorer.noise(runs, level));
        for (const Count cells : {2, 3}) score(level, cells, noise);
      }
    }
    earlier_runs += pass.runs();
  }
}

std::vector<Boxcar> ladder_hits(const LadderJob& job, std::span<const float> samples,
                                const SampleScale& scale) {
  std::map<Count, Boxcar> by_run;
  score_ladder(job, samples, scale, [&](Count run, const Boxcar& boxcar) {
    if (boxcar.snr > job.snr_min && boxcar.snr > by_run[run].snr) by_run[run] = boxcar;
  });
  std::vector<Boxcar> hits;
  hits.reserve(by_run.size());
  for (const auto& [run, boxcar] : by_run) hits.push_back(boxcar);
  return hits;
}

}  // namespace pleat::reference
