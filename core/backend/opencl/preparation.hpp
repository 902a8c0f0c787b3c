#pragma once

#include "backend/backend.hpp"
#include "backend/opencl/ffa/precision.hpp"
#include "backend/opencl/runtime/dispatcher.hpp"

namespace pleat::opencl {

ScaleRecord scale_record(const SampleScale& scale, Count row, const Plan& plan);
/// `target` is where its samples go in a series' workspace.
StageRecord stage_record(const Stage& stage, Count target);

/// Some consecutive raw series on the device, and the precision that they are to be folded in.
struct Batch {
  Buffer<float> samples;
  Buffer<ScaleRecord> scales;
  Buffer<uint> flat;  // for each series, set to 1 if it cannot be searched
  Count series = 0;
  Count first = 0;  // in those buffers; all others count from 0
  Precision precision = Precision::single;
  Buffer<float> envelopes;   // counted from `first` too; a stand-in unless they are wanted
  std::vector<float> skews;  // likewise; as in their scales

  [[nodiscard]] Count planes() const { return ceil_div(series, series_per_word(precision)); }
};

/// Words on the device, `size` of them for each series or plane.
struct SeriesBuffer {
  Buffer<float> buffer;
  Count size = 0;
};

/// A program that starts with word.cl.
ProgramSpec word_program(std::vector<std::string> files, Precision precision,
                         bool has_half_instructions);

/// The host side of prepare.cl and downsample.cl: from raw samples to the stages that are folded.
class Preparation {
 public:
  Preparation(Device& device, Dispatcher& dispatcher, const Plan& plan, Count batch);

  static Count bytes_per_series(const Plan& plan);

  /// Finds the trend and the normalisers. Returns the blocks of the trend.
  Count measure(const Batch& batch, const Detrend& detrend);
  /// For each series: what to subtract, and then what to multiply by.
  [[nodiscard]] const Buffer<cl_float2>& normalisers() const { return normalisers_; }
  /// Detrends, normalises and coadds, into frames that are ready for the FFT but for their zeros.
  void centre_coadds(const Batch& batch, const Detrend& detrend, const SpectrumShape& shape,
                     const Buffer<float>& frames);
  /// Detrends and normalises. The calls below work on the last result of this one.
  void prepare(const Batch& batch, const Detrend& detrend);
  void downsample(const Batch& batch, const Buffer<StageRecord>& stages, Interval which,
                  Count samples_made, const SeriesBuffer& workspace,
                  const Buffer<Unfit>& unfit = {});
  /// `wanted` lists (stage, samples) pairs; each gets the sum of that many of the stage's samples.
  void leading_sums(const Batch& batch, const Buffer<StageRecord>& stages,
                    const Buffer<cl_uint2>& wanted, Interval which, const SeriesBuffer& totals);

 private:
  [[nodiscard]] ProgramSpec stages_program(Precision precision) const;
  [[nodiscard]] ProgramSpec sized(ProgramSpec spec) const;

  Device& device_;
  const FfaKernelSettings& settings_;
  Dispatcher& dispatcher_;
  Count length_;
  Count group_;
  Count segments_;
  Count spans_;

  using Floats = Buffer<float>;
  using Scales = Buffer<ScaleRecord>;
  using Starts = Buffer<cl_long>;
  Kernel<Floats, ulong, Scales, uint, ulong, ulong, uint, Floats> block_means_;
  Kernel<Floats, ulong, uint, Floats> running_median_;
  Kernel<Floats, ulong, Scales, uint, Floats, ulong, ulong, Buffer<cl_float4>> partial_moments_;
  Kernel<Buffer<cl_float4>, ulong, Scales, uint, Buffer<cl_float2>, Buffer<uint>> total_moments_;
  Kernel<Floats, ulong, Scales, uint, Floats, ulong, ulong, Buffer<cl_float2>, Floats, Starts>
      running_sums_;
  Kernel<Floats, ulong, Scales, uint, Floats, ulong, ulong, Buffer<cl_float2>, ulong, uint, uint,
         uint, Floats>
      centre_coadds_;
  Kernel<Starts, ulong, Starts> join_segments_;
  std::map<Precision, Kernel<Floats, Starts, ulong, uint, Buffer<StageRecord>, uint, uint, uint,
                             Floats, ulong, Buffer<Unfit>>>
      downsample_;
  Kernel<Floats, Starts, ulong, Buffer<StageRecord>, Buffer<cl_uint2>, uint, uint, Floats, ulong>
      leading_sums_;

  Floats means_, medians_;
  Buffer<cl_float4> partials_;
  Buffer<cl_float2> normalisers_;
  Floats sums_;
  Starts totals_, starts_;
};

}  // namespace pleat::opencl
