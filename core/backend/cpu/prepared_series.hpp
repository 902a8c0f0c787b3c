#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/cpu/residuals.hpp"
#include "base/scratch.hpp"
#include "plan/plan.hpp"

namespace pleat::cpu {

/// The running sum of a stage's samples, in fixed point. It wraps round, which leaves the
/// difference of two nearby entries exact however far the sum has wandered.
struct StageSums {
  const Stage* stage = nullptr;
  Count longest_row = 0;          // differences over up to this many samples fit in 32 bits
  std::uint32_t* sums = nullptr;  // stage->samples + 1 of them
  /// The value of one count. PreparedSeries::integrate replaces 0 with the least that fits.
  double unit = 0;
  /// Adds up to a count of noise to each entry before it is rounded. Coarse counts need that: where
  /// the series is constant, as padding is, their rounding errors would repeat like a pulsar.
  bool dithered = false;
};

/// A series as a range searches it. Only the trend and the scale are stored: samples are prepared
/// a cache-sized chunk at a time, on their way into the stages.
class PreparedSeries {
 public:
  /// Keeps a reference to the plan.
  PreparedSeries(const Plan& plan, int threads);
  static Count bytes(const Plan& plan, int threads);

  /// Finds the trend and the scale, and keeps a view of the samples. False if the series is flat.
  [[nodiscard]] bool measure(std::span<const float> samples, const SampleScale& scale,
                             const Detrend& detrend);
  /// Fills in all the stages in one pass over the series. Not for raw power.
  void integrate(std::span<StageSums> stages);
  /// Writes the samples of a stage whose factor is whole, times `gain`.
  void downsample(const Stage& stage, float* samples, double gain = 1);

 private:
  void find_trend();
  [[nodiscard]] Interval chunk(Count index) const;
  [[nodiscard]] double* buffer(int thread) const;
  /// The samples of `part`, at most a chunk, less the trend and the offset.
  Moments residuals(Interval part, double* values) const;

  const Plan* plan_;
  int threads_;
  Scratch<double> buffers_;
  std::vector<double> block_means_;
  std::vector<double> medians_;
  std::vector<Moments> chunk_moments_;
  std::vector<double> sums_before_;  // of the residuals before each chunk

  std::span<const float> samples_;
  Detrend detrend_;
  double offset_ = 0;
  double deviation_ = 1;  // divides residuals into prepared samples
  double spread_ = 1;     // the standard deviation of those
  double reach_ = 0;      // bounds the magnitude of the residuals' running sum
};

}  // namespace pleat::cpu
