#include "candidates/sift/groups.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "plan/fourier/fourier_trials.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

/// A second maximum in DM stands this far above the valley before it: in S/N, and as a share.
constexpr float kLeastProminence = 4;
constexpr float kLeastProminenceShare = 0.3F;

constexpr Count kPositionLimit = Count{1} << 32;  // more peaks than memory holds

struct Spot {
  double frequency = 0;
  float snr = 0;
  float dm = 0;
  const SeriesPeak* peak = nullptr;
  double reach = 0;  // Hz
};

/// A total order, so that the order of arrival has no effect.
bool better_spot(const Spot& a, const Spot& b) {
  if (a.snr != b.snr) return a.snr > b.snr;
  const auto key = [](const SeriesPeak* p) {
    return std::tie(p->series, p->peak.range, p->peak.trial, p->motion, p->peak.period);
  };
  return key(a.peak) < key(b.peak);
}

/// Positions by falling S/N, the earlier of equals first.
template <typename T>
std::vector<Count> ranking(const std::vector<T>& items) {
  // One word sorts fastest. Positive floats are in the order of their bits.
  std::vector<Count> keys;
  keys.reserve(items.size());
  for (const T& item : items) {
    const Count snr = std::bit_cast<std::int32_t>(std::max(0.0F, item.snr));
    keys.push_back(-snr * kPositionLimit + std::ssize(keys));
  }
  std::sort(keys.begin(), keys.end());
  for (Count& key : keys) key &= kPositionLimit - 1;
  return keys;
}

/// For spots in order of frequency: the end of the run that each belongs to.
std::vector<Count> run_ends(const std::vector<Spot>& spots) {
  std::vector<Count> ends(spots.size(), 0);
  for (const Count leader : ranking(spots)) {
    if (ends[leader] != 0) continue;
    const double reach = spots[leader].reach;
    const auto joins = [&](Count i) {
      return ends[i] == 0 && std::abs(spots[i].frequency - spots[leader].frequency) < reach;
    };
    Interval run{leader, leader + 1};
    while (run.begin > 0 && joins(run.begin - 1)) --run.begin;
    while (run.end < std::ssize(spots) && joins(run.end)) ++run.end;
    std::fill(ends.begin() + run.begin, ends.begin() + run.end, run.end);
  }
  return ends;
}

/// The first point after the valley that parts the curve's top from its most prominent other
/// maximum, or 0. A DM that was searched and gave no peak counts as `snr_min`.
Count valley_in(DmCurve curve, const std::vector<float>& searched, float snr_min) {
  const auto by_snr = [](const auto& a, const auto& b) { return a.second < b.second; };
  const Count top = std::max_element(curve.begin(), curve.end(), by_snr) - curve.begin();
  Count cut = 0;
  float greatest = kLeastProminence;
  for (const Count step : {-1, 1}) {
    float valley = curve[top].second;
    Count valley_cut = 0;
    for (Count i = top + step; i >= 0 && i < std::ssize(curve); i += step) {
      const float snr = curve[i].second;
      const Count upper = std::max(i, i - step);
      const auto next = std::upper_bound(searched.begin(), searched.end(), curve[upper - 1].first);
      const float low = next != searched.end() && *next < curve[upper].first ? snr_min : snr;
      if (low < valley) std::tie(valley, valley_cut) = std::pair(low, upper);
      if (snr - valley > std::max(greatest, kLeastProminenceShare * snr)) {
        std::tie(greatest, cut) = std::pair(snr - valley, valley_cut);
      }
    }
  }
  return cut;
}

PeakGroup group_of(std::span<const Spot> spots, DmCurve curve, const Findings& findings) {
  const Spot& best = *std::min_element(spots.begin(), spots.end(), better_spot);
  const Peak& peak = best.peak->peak;
  const Count in_bin = findings.is_polished(best.peak->series, peak) ? kLatticeBins : 1;
  return {.best = best.peak,
          .frequency = best.frequency,
          .snr = best.snr,
          .dm = best.dm,
          .accel = static_cast<float>(best.peak->motion.accel),
          .is_parabolic = best.peak->motion.is_parabolic(),
          .width = static_cast<float>(peak.period * peak.duty_cycle()),
          .width_bins = static_cast<float>(peak.width) / static_cast<float>(in_bin),
          .series = best.peak->series,
          .peaks = std::ssize(spots),
          .curve = curve};
}

}  // namespace

PeakGroups::PeakGroups(const Findings& findings, double radius, double snr_min) {
  std::vector<Spot> spots;
  spots.reserve(findings.peaks.size());
  for (const SeriesPeak& found : findings.peaks) {
    const SeriesHeader& header = findings.header(found.series);
    spots.push_back({(1 - mean_slope(found.motion, header.shape.duration())) / found.peak.period,
                     found.peak.snr, static_cast<float>(header.dm.value_or(0)), &found,
                     radius / header.shape.duration()});
  }
  std::sort(spots.begin(), spots.end(), [](const Spot& a, const Spot& b) {
    return a.frequency != b.frequency ? a.frequency < b.frequency : better_spot(a, b);
  });

  const std::vector<Count> ends = run_ends(spots);
  auto searched = dms_by_range(findings);
  groups_.reserve(spots.size());
  curves_.reserve(spots.size());  // the groups point into it
  for (Count begin = 0; begin < std::ssize(spots); begin = ends[begin]) {
    __builtin_prefetch(spots[std::min(begin + kLookAhead, std::ssize(spots) - 1)].peak);
    const std::span<Spot> run(&spots[begin], ends[begin] - begin);
    std::sort(run.begin(), run.end(), [](const Spot& a, const Spot& b) {
      return std::tie(a.dm, b.snr) < std::tie(b.dm, a.snr);
    });
    const std::size_t first = curves_.size();
    for (const Spot& spot : run) {
      if (curves_.size() == first || curves_.back().first != spot.dm) {
        curves_.emplace_back(spot.dm, spot.snr);
      }
    }
    const DmCurve curve = DmCurve(curves_).subspan(first);
    const PeakGroup whole = group_of(run, curve, findings);
    const Count range = whole.best->peak.range;
    if (range >= std::ssize(searched)) searched.resize(range + 1);
    const Count cut = valley_in(curve, searched[range], static_cast<float>(snr_min));
    if (cut == 0) {
      groups_.push_back(whole);
      continue;
    }
    const auto upper = std::partition_point(
        run.begin(), run.end(), [&](const Spot& spot) { return spot.dm < curve[cut].first; });
    groups_.push_back(group_of({run.begin(), upper}, curve.first(cut), findings));
    groups_.push_back(group_of({upper, run.end()}, curve.subspan(cut), findings));
    if (groups_.back().frequency < groups_.end()[-2].frequency) {
      std::swap(groups_.back(), groups_.end()[-2]);
    }
  }
  for (const PeakGroup& group : groups_) weakest_ = std::min(weakest_, group.snr);
  index_frequencies();
}

void PeakGroups::index_frequencies() {
  if (groups_.empty()) return;
  const Count span =
      std::bit_cast<Count>(groups_.back().frequency) - std::bit_cast<Count>(groups_[0].frequency);
  bucket_shift_ = ceil_log2(span / std::ssize(groups_) + 1);
  for (Count i = 0; i < std::ssize(groups_); ++i) {
    bucket_starts_.resize(bucket_of(groups_[i].frequency) + 1, i);
  }
  bucket_starts_.push_back(std::ssize(groups_));
}

// The bits of a positive double rise as its logarithm does.
Count PeakGroups::bucket_of(double frequency) const {
  const double lowest = groups_.front().frequency;
  const double within = std::clamp(frequency, lowest, groups_.back().frequency);
  return (std::bit_cast<Count>(within) - std::bit_cast<Count>(lowest)) >> bucket_shift_;
}

std::vector<Count> PeakGroups::best_first() const {
  return ranking(groups_);
}

Interval PeakGroups::between(double low, double high) const {
  const auto end = groups_.begin() + bucket_starts_[bucket_of(high) + 1];
  const auto first = std::ranges::lower_bound(groups_.begin() + bucket_starts_[bucket_of(low)], end,
                                              low, {}, &PeakGroup::frequency);
  const auto last = std::ranges::upper_bound(first, end, high, {}, &PeakGroup::frequency);
  return {first - groups_.begin(), last - groups_.begin()};
}

Interval PeakGroups::around(Count group, double reach) const {
  const auto near = [&](Count i) {
    return std::abs(groups_[i].frequency - groups_[group].frequency) <= reach;
  };
  Interval found{group, group + 1};
  while (found.begin > 0 && near(found.begin - 1)) --found.begin;
  while (found.end < std::ssize(groups_) && near(found.end)) ++found.end;
  return found;
}

std::vector<std::vector<float>> dms_by_range(const Findings& findings) {
  std::vector<std::vector<float>> dms;
  for (const SearchedRange& searched : findings.ranges) {
    if (searched.range >= std::ssize(dms)) dms.resize(searched.range + 1);
    const auto& input = findings.inputs[searched.series];
    if (input && input->dm) dms[searched.range].push_back(static_cast<float>(*input->dm));
  }
  for (std::vector<float>& list : dms) std::sort(list.begin(), list.end());
  return dms;
}

void keep_best_of_each_dm(std::vector<std::pair<float, float>>& curve) {
  std::sort(curve.begin(), curve.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first, b.second) < std::pair(b.first, a.second);
  });
  const auto same_dm = [](const auto& a, const auto& b) { return a.first == b.first; };
  curve.erase(std::unique(curve.begin(), curve.end(), same_dm), curve.end());
}

float snr_at(DmCurve curve, float dm) {
  const auto above = std::partition_point(curve.begin(), curve.end(),
                                          [&](const auto& point) { return point.first < dm; });
  if (above == curve.end()) return 0;
  if (above->first == dm) return above->second;
  return above == curve.begin() ? 0 : std::max(above->second, (above - 1)->second);
}

}  // namespace pleat
