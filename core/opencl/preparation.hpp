#pragma once

#include "opencl/dispatcher.hpp"
#include "plan/backend.hpp"

namespace pleat::opencl {

/// SampleScale in prepare.cl.
struct ScaleRecord {
  cl_float pivot, gain, zero, noise_mean;

  static ScaleRecord of(const SampleScale& scale, const Plan& plan);
};

/// Stage in prepare.cl.
struct StageRecord {
  cl_ulong whole, fraction, inverse, samples, target;

  /// `target` is where its samples go in a series' workspace.
  static StageRecord of(const Stage& stage, Count target);
};

/// A batch of raw series on the device.
struct Batch {
  cl::Buffer samples;
  cl::Buffer scales;
  cl::Buffer flat;  // a cl_uint for each series, set to 1 if it cannot be searched
  Count series = 0;
};

/// Floats on the device, `size` of them for each series.
struct SeriesBuffer {
  cl::Buffer buffer;
  Count size = 0;
};

/// The host side of prepare.cl: from raw samples to the stages that are folded.
class Preparation {
 public:
  Preparation(Device& device, Dispatcher& dispatcher, const Plan& plan, Count batch);

  static Count bytes_per_series(const Plan& plan);

  /// Detrends and normalises. The other calls work on the last result of this one.
  void prepare(const Batch& batch, const Detrend& detrend);
  void downsample(const Batch& batch, const cl::Buffer& stages, Interval which, Count samples_made,
                  const SeriesBuffer& workspace);
  /// `wanted` lists (stage, samples) pairs; each gets the sum of that many of the stage's samples.
  void leading_sums(const Batch& batch, const cl::Buffer& stages, const cl::Buffer& wanted,
                    Interval which, const SeriesBuffer& totals);

 private:
  Dispatcher& dispatcher_;
  Count length_;
  Count group_;
  Count segments_;
  Count spans_;
  Kernel block_means_, running_median_, partial_moments_, total_moments_, running_sums_,
      join_segments_, downsample_, leading_sums_;
  cl::Buffer means_, medians_, partials_, normalisers_, sums_, totals_, starts_;
};

}  // namespace pleat::opencl
