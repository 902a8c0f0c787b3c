#include "opencl/preparation.hpp"

#include <cmath>
#include <limits>

#include "plan/boxcar_noise.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kSpan = 4096;
constexpr Count kMostGroup = 256;

Count blocks_of(const Detrend& detrend, Count length) {
  return detrend.block == 0 ? 0 : length / detrend.block;
}

Count most_blocks(const Plan& plan) {
  Count blocks = 0;
  for (const RangePlan& range : plan.ranges) {
    blocks = std::max(blocks, blocks_of(range.detrend, plan.shape.samples));
  }
  return blocks;
}

Count power_of_two_within(Count value, Count least, Count most) {
  return static_cast<Count>(std::bit_floor<std::uint64_t>(std::clamp(value, least, most)));
}

}  // namespace

ScaleRecord ScaleRecord::of(const SampleScale& scale, const Plan& plan) {
  constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
  const auto scaled = [&](double recorded) {
    return static_cast<float>((recorded + scale.zero - scale.pivot) * scale.gain);
  };
  return {scale.pivot, scale.gain, scaled(plan.is_raw_power() ? 0 : kAbsent),
          scaled(plan.settings.direct.noise_mean.value_or(kAbsent))};
}

StageRecord StageRecord::of(const Stage& stage, Count target) {
  const FixedFactor factor(stage.factor);
  const double inverse = std::min(1 / stage.factor, std::nextafter(1.0, 0.0));
  return {factor.whole, factor.fraction, static_cast<cl_ulong>(std::ldexp(inverse, 64)),
          u64(stage.samples), u64(target)};
}

Preparation::Preparation(Device& device, Dispatcher& dispatcher, const Plan& plan, Count batch)
    : dispatcher_(dispatcher),
      length_(plan.shape.samples),
      group_(fitting_group(device.info(), kMostGroup)),
      segments_(length_ / (4 * group_) + 1),  // the sums reach one sample past the end
      spans_(ceil_div(length_, kSpan)),
      means_(device.allocate<cl_float>(batch * most_blocks(plan))),
      medians_(device.allocate<cl_float>(batch * most_blocks(plan))),
      partials_(device.allocate<cl_float4>(batch * spans_)),
      normalisers_(device.allocate<cl_float2>(batch)),
      sums_(device.allocate<cl_float4>(batch * segments_ * group_)),
      totals_(device.allocate<cl_long>(batch * segments_)),
      starts_(device.allocate<cl_long>(batch * segments_)) {
  ProgramSpec spec{.files = {"prepare.cl"}};
  spec.define("GROUP", group_).define("SEGMENT", 4 * group_).define("SPAN", kSpan);
  spec.define("FLATNESS", fmt::format("{:e}f", kFlatness));
  block_means_ = device.kernel(spec, "block_means", group_);
  running_median_ = device.kernel(spec, "running_median", group_);
  partial_moments_ = device.kernel(spec, "partial_moments", group_);
  total_moments_ = device.kernel(spec, "total_moments", group_);
  running_sums_ = device.kernel(spec, "running_sums", group_);
  join_segments_ = device.kernel(spec, "join_segments", group_);
  downsample_ = device.kernel(spec, "downsample", group_);
  leading_sums_ = device.kernel(spec, "leading_sums", group_);
}

Count Preparation::bytes_per_series(const Plan& plan) {
  const Count length = plan.shape.samples + 4 * kMostGroup;
  return bytes_of<cl_float>(length + length / 16 + 2 * most_blocks(plan));
}

void Preparation::prepare(const Batch& batch, const Detrend& detrend) {
  const Count blocks = blocks_of(detrend, length_);
  const Count bytes = bytes_of<cl_float>(length_);
  if (blocks > 0) {
    const Count team = power_of_two_within(detrend.block / 12, 1, group_);
    dispatcher_.run(block_means_, {ceil_div(blocks * team, group_), group_, batch.series, bytes},
                    batch.samples, u64(length_), batch.scales, u64(detrend.block), u64(blocks),
                    u32(team), means_);
    dispatcher_.run(running_median_, {ceil_div(blocks, group_), group_, batch.series}, means_,
                    u64(blocks), u32(detrend.window), medians_);
  }
  dispatcher_.run(partial_moments_, {spans_, group_, batch.series, bytes}, batch.samples,
                  u64(length_), batch.scales, medians_, u64(detrend.block), u64(blocks), partials_);
  dispatcher_.run(total_moments_, {1, group_, batch.series}, partials_, u64(spans_), batch.scales,
                  normalisers_, batch.flat);
  dispatcher_.run(running_sums_, {segments_, group_, batch.series, 2 * bytes}, batch.samples,
                  u64(length_), batch.scales, medians_, u64(detrend.block), u64(blocks),
                  normalisers_, sums_, totals_);
  dispatcher_.run(join_segments_, {1, group_, batch.series}, totals_, u64(segments_), starts_);
}

void Preparation::downsample(const Batch& batch, const cl::Buffer& stages, Interval which,
                             Count samples_made, const SeriesBuffer& workspace) {
  const Count team =
      power_of_two_within(group_ / which.size(), std::min<Count>(32, group_), group_);
  dispatcher_.run(downsample_,
                  {spans_, group_, batch.series, bytes_of<cl_float>(length_ + samples_made)}, sums_,
                  starts_, u64(segments_), stages, u32(which.begin), u32(which.size()), u32(team),
                  workspace.buffer, u64(workspace.size));
}

void Preparation::leading_sums(const Batch& batch, const cl::Buffer& stages,
                               const cl::Buffer& wanted, Interval which,
                               const SeriesBuffer& totals) {
  dispatcher_.run(leading_sums_, {ceil_div(which.size(), group_), group_, batch.series}, sums_,
                  starts_, u64(segments_), stages, wanted, u32(which.begin), u32(which.size()),
                  totals.buffer, u64(totals.size));
}

}  // namespace pleat::opencl
