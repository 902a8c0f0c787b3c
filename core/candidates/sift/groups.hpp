#pragma once

#include <limits>
#include <span>

#include "model/findings.hpp"

namespace pleat {

/// Items by which a loop that jumps about in memory fetches ahead.
constexpr Count kLookAhead = 16;

/// The best S/N at each DM, by rising DM.
using DmCurve = std::span<const std::pair<float, float>>;

/// Peaks at one frequency, from any range, DM or motion, described by the best of them.
struct PeakGroup {
  const SeriesPeak* best = nullptr;
  double frequency = 0;  // Hz; the mean over the data, which all the motions of a source share
  float snr = 0;
  float dm = 0;
  float accel = 0;           // m/s^2
  bool is_parabolic = true;  // as its motion
  float width = 0;           // of the boxcar, in seconds
  float width_bins = 0;
  Count series = 0;
  Count peaks = 0;
  DmCurve curve;

  /// Whether the pulse may be far narrower than the boxcar.
  [[nodiscard]] bool is_unresolved() const { return width_bins <= 3; }
};

/// Going from the best peak down, each takes the free peaks within `radius`/duration of it. Where
/// S/N against DM then has a second, separate maximum, that makes a group of its own.
class PeakGroups {
 public:
  /// Keeps pointers into `findings`.
  PeakGroups(const Findings& findings, double radius, double snr_min);
  PeakGroups(const PeakGroups&) = delete;
  PeakGroups& operator=(const PeakGroups&) = delete;

  /// By rising frequency.
  [[nodiscard]] const std::vector<PeakGroup>& all() const { return groups_; }
  /// The lowest S/N of any.
  [[nodiscard]] double weakest() const { return weakest_; }
  [[nodiscard]] std::vector<Count> best_first() const;
  /// Those with frequencies from `low` to `high`. There must be some group.
  [[nodiscard]] Interval between(double low, double high) const;
  /// Those within `reach` Hz of one of them.
  [[nodiscard]] Interval around(Count group, double reach) const;

 private:
  void index_frequencies();
  [[nodiscard]] Count bucket_of(double frequency) const;

  std::vector<PeakGroup> groups_;
  std::vector<std::pair<float, float>> curves_;
  std::vector<Count> bucket_starts_;  // the first group of each narrow span of frequency
  int bucket_shift_ = 0;
  float weakest_ = std::numeric_limits<float>::infinity();
};

/// The DMs at which each range was searched, rising.
std::vector<std::vector<float>> dms_by_range(const Findings& findings);

/// Makes a DmCurve of any DMs and S/Ns.
void keep_best_of_each_dm(std::vector<std::pair<float, float>>& curve);

/// The S/N at `dm`, or the better of those on each side of it; 0 beyond the ends.
float snr_at(DmCurve curve, float dm);

}  // namespace pleat
