#include "points/scan.hpp"

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "points/tree.hpp"

namespace pleat::points {
namespace {

constexpr Count kMostPiecesInOctave = 256;
constexpr Count kLeastPieceBins = 1 << 23;  // each piece folds all the points afresh
constexpr Count kOverviewCells = 4096;      // in all
/// Of a piece's best gain. What is fainter is seen once that is subtracted.
constexpr float kRivalShare = 0.3F;
constexpr Count kBoundsForFollowed = 32;
constexpr double kPeakRadius = 0.7;  // in units of 1/duration

/// Some trials of one range, within an octave.
struct Piece {
  Count range = 0;
  Interval trials;
  std::vector<Nominee> peaks;
  std::vector<OverviewPoint> overview;
};

void keep_best(std::vector<Nominee>& peaks, Count most) {
  std::ranges::stable_sort(peaks, std::greater(), &Nominee::gain);
  peaks.resize(std::min(std::ssize(peaks), most));
}

std::vector<Piece> pieces_of(std::span<const PointTrials> ranges) {
  std::vector<Piece> pieces;
  for (Count range = 0; range < std::ssize(ranges); ++range) {
    const PointTrials& own = ranges[range];
    const Count size = std::max(kLeastPieceBins / own.bins, own.count / kMostPiecesInOctave);
    for (Count first = 0; first < own.count; first = pieces.back().trials.end) {
      const Count octave = std::max((own.top - first) / 2, 4 * own.bins);
      pieces.push_back({range, {first, std::min(first + std::min(size, octave), own.count)}});
    }
  }
  return pieces;
}

/// Stretches that lie far apart have many more trials together than each has by itself. So they are
/// added only where their own folds promise most, and cost little more than if they were adjacent.
class Promise {
 public:
  Promise(Tree& tree, const Piece& piece, const PointTrials& trials, const BoxcarScore& score,
          Count most)
      : first_(piece.trials.begin) {
    if (!tree.has_bound()) return;
    stride_ = std::max<Count>(1, std::llround(tree.bound_spacing() / trials.spacing));
    for (Count trial = first_; trial < piece.trials.end; trial += stride_)
      bounds_.push_back(
          tree.bound(trials.frequency(std::min(trial + stride_ / 2, piece.trials.end - 1)), score));
    const Count followed = std::max(std::ssize(bounds_) / kBoundsForFollowed, most);
    if (followed >= std::ssize(bounds_)) return;
    std::vector<float> sorted = bounds_;
    std::ranges::nth_element(sorted, sorted.begin() + followed, std::greater());
    least_ = sorted[followed];
  }

  [[nodiscard]] bool holds(Count trial, float gain) const {
    return bounds_.empty() || bounds_[(trial - first_) / stride_] >= std::max(gain, least_);
  }

 private:
  Count first_;
  Count stride_ = 1;
  std::vector<float> bounds_;
  float least_ = 0;
};

/// `rows` is the range's periodogram, or null.
void scan_piece(Piece& piece, const Terms& terms, const PointTrials& trials,
                const BoxcarScore& score, Count most, Count cells, float* rows) {
  Tree tree(terms, trials.bins, static_cast<double>(piece.trials.size()) * trials.spacing);
  const auto radius =
      static_cast<Count>(kPeakRadius * static_cast<double>(trials.bins) / kBinsOfDrift);
  const Promise promise(tree, piece, trials, score, most);
  const Count cell = ceil_div(piece.trials.size(), cells);
  float floor = 0;
  Count last = -radius - 1;  // the trial of the last peak
  for (Count first = piece.trials.begin; first < piece.trials.end; first += cell) {
    OverviewPoint& shown = piece.overview.emplace_back(piece.range, 1 / trials.frequency(first));
    float best = 0;
    for (Count trial = first; trial < std::min(first + cell, piece.trials.end); ++trial) {
      const double frequency = trials.frequency(trial);
      const bool is_passed = !promise.holds(trial, floor);
      if (is_passed && rows == nullptr) continue;
      const RunningFold fold = tree.fold(frequency);
      const float gain = score.best(fold, trials.widths);
      for (std::size_t i = 0; i < trials.widths.size() && rows != nullptr; ++i)
        rows[trial * trials.widths.size() + i] =
            std::sqrt(2 * score.best(fold, {&trials.widths[i], 1}));
      if (gain > best) shown = {piece.range, 1 / frequency, std::sqrt(2 * (best = gain))};
      if (is_passed || !(gain > floor)) continue;

      if (trial - last <= radius) {
        if (gain <= piece.peaks.back().gain) continue;
        piece.peaks.pop_back();
      } else if (std::ssize(piece.peaks) == 2 * most) {
        keep_best(piece.peaks, most);
        floor = std::max(floor, piece.peaks.back().gain);
      }
      piece.peaks.push_back({.frequency = frequency, .bins = trials.bins, .gain = gain});
      floor = std::max(floor, kRivalShare * gain);
      last = trial;
    }
  }
}

}  // namespace

std::vector<Nominee> scan(const Terms& terms, std::span<const PointTrials> ranges,
                          const BoxcarScore& score, Count most, ScanViews* views) {
  std::vector<Piece> pieces = pieces_of(ranges);
  const bool keeps = views != nullptr && views->keeps_periodograms;
  for (std::size_t i = 0; i < ranges.size() && keeps; ++i)
    views->periodograms.emplace_back(ranges[i].count * std::ssize(ranges[i].widths));
  in_parts(std::ssize(pieces), [&](Count i) {
    const Count range = pieces[i].range;
    scan_piece(pieces[i], terms, ranges[range], score, most,
               ceil_div(kOverviewCells, std::ssize(pieces)),
               keeps ? views->periodograms[range].data() : nullptr);
  });

  std::vector<Nominee> all;
  for (const Piece& piece : pieces) {
    all.insert(all.end(), piece.peaks.begin(), piece.peaks.end());
    if (views != nullptr)
      views->overview.insert(views->overview.end(), piece.overview.begin(), piece.overview.end());
  }
  keep_best(all, std::ssize(all));
  std::vector<Nominee> chosen;
  std::set<int> octaves;
  for (const Nominee& own : all) {
    if (octaves.insert(std::ilogb(own.frequency)).second || std::ssize(chosen) < most)
      chosen.push_back(own);
  }
  return chosen;
}

}  // namespace pleat::points
