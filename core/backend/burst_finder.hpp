#pragma once

#include <cmath>
#include <functional>

#include "backend/series_bank.hpp"
#include "base/timeline.hpp"
#include "plan/burst_ladder.hpp"

namespace pleat {

/// The best boxcar of a run. Its place is in samples of the series.
struct Boxcar {
  Interval samples;
  float snr = 0;
};

struct LadderJob {
  std::vector<ladder::Pass> passes;
  float snr_min = 0;
  float least_noise = 0;  // of a sample, where that is known
  Count rows_at_once = 1;
  int threads = 1;
  Timeline* timeline = nullptr;

  /// Of the pass's coadds.
  [[nodiscard]] float least_noise_in(const ladder::Pass& pass) const {
    return least_noise * std::sqrt(static_cast<float>(pass.coadd()));
  }
  /// Of the back end's memory, for each of the rows at once.
  [[nodiscard]] Count row_bytes() const;
};

/// Given a row and all its hits, in any order. Calls for different rows may overlap.
using BoxcarSink = std::function<void(Count, std::vector<Boxcar>)>;

/// Climbs the ladder of plan/burst_ladder.hpp. It keeps its memory from one job to the next.
class BurstFinder {
 public:
  virtual ~BurstFinder() = default;
  /// In the first rows of a bank of the same back end, one for each scale. Done on return.
  virtual void find(const LadderJob& job, const SeriesBank& bank,
                    std::span<const SampleScale> scales, const BoxcarSink& sink) = 0;
};

/// For a back end that takes one whole row on each of the host's threads.
class HostBurstFinder : public BurstFinder {
 public:
  using Climb = std::vector<Boxcar> (*)(const LadderJob&, std::span<const float>,
                                        const SampleScale&);
  explicit HostBurstFinder(Climb climb) : climb_(climb) {}
  void find(const LadderJob& job, const SeriesBank& bank, std::span<const SampleScale> scales,
            const BoxcarSink& sink) override;

 private:
  Climb climb_;
};

constexpr Count kMostHitsInSeries = 256;

/// The brightest boxcars, best first, but for those that overlap a brighter one and are not far
/// sharper. Their order has no effect.
std::vector<BurstHit> brightest_hits(std::vector<Boxcar> boxcars, Count series, double tsamp);

}  // namespace pleat
