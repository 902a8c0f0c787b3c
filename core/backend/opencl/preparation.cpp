#include "backend/opencl/preparation.hpp"

#include <cmath>
#include <limits>

#include "plan/ffa/boxcar_noise.hpp"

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

bool needs_running_sums(const Plan& plan) {
  return !std::ranges::all_of(plan.ranges, &RangePlan::is_fourier);
}

Count power_of_two_within(Count value, Count least, Count most) {
  return static_cast<Count>(std::bit_floor<std::uint64_t>(std::clamp(value, least, most)));
}

}  // namespace

ScaleRecord scale_record(const SampleScale& scale, Count row, const Plan& plan) {
  constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
  const auto scaled = [&](double recorded) {
    return static_cast<float>((recorded + scale.zero - scale.pivot) * scale.gain);
  };
  return {scale.pivot,
          scale.gain,
          scaled(plan.is_raw_power() ? 0 : kAbsent),
          scaled(plan.settings.direct.noise_mean.value_or(kAbsent)),
          scale.noise * scale.gain,
          scale.skew,
          scale.unfiltered,
          u32(row)};
}

StageRecord stage_record(const Stage& stage, Count target) {
  const FixedFactor factor(stage.factor);
  const double inverse = std::min(1 / stage.factor, std::nextafter(1.0, 0.0));
  return {factor.whole, factor.fraction, static_cast<cl_ulong>(std::ldexp(inverse, 64)),
          u64(stage.samples), u64(target)};
}

ProgramSpec word_program(std::vector<std::string> files, Precision precision,
                         bool has_half_instructions) {
  files.insert(files.begin(), "word.cl");
  ProgramSpec spec{.files = std::move(files)};
  return spec.define("HALF", precision == Precision::half ? 1 : 0)
      .define("HALF_PTX", has_half_instructions ? 1 : 0);
}

Preparation::Preparation(Device& device, Dispatcher& dispatcher, const Plan& plan, Count batch)
    : device_(device),
      settings_(plan.machine.opencl.ffa),
      dispatcher_(dispatcher),
      length_(plan.shape.samples),
      group_(fitting_group(device.info(), kMostGroup)),
      segments_(length_ / (4 * group_) + 1),  // the sums reach one sample past the end
      spans_(ceil_div(length_, kSpan)),
      means_(device.allocate<cl_float>(batch * most_blocks(plan))),
      medians_(device.allocate<cl_float>(batch * most_blocks(plan))),
      partials_(device.allocate<cl_float4>(batch * spans_)),
      normalisers_(device.allocate<cl_float2>(batch)),
      sums_(device.allocate<float>(needs_running_sums(plan) ? 4 * batch * segments_ * group_ : 0)),
      totals_(device.allocate<cl_long>(batch * segments_)),
      starts_(device.allocate<cl_long>(batch * segments_)) {
  const ProgramSpec spec = sized({.files = {"condition/prepare.cl"}});
  device.build(block_means_, spec, "block_means", group_);
  device.build(running_median_, spec, "running_median", group_);
  device.build(partial_moments_, spec, "partial_moments", group_);
  device.build(total_moments_, spec, "total_moments", group_);
  device.build(running_sums_, spec, "running_sums", group_);
  device.build(centre_coadds_, spec, "centre_coadds", group_);
  device.build(join_segments_, spec, "join_segments", group_);
  if (needs_running_sums(plan)) {
    device.build(leading_sums_, stages_program(first_precision(plan, device.info())),
                 "leading_sums", group_);
  }
}

ProgramSpec Preparation::stages_program(Precision precision) const {
  return sized(word_program({"condition/downsample.cl"}, precision,
                            has_half_instructions(settings_.instructions, device_.info())));
}

ProgramSpec Preparation::sized(ProgramSpec spec) const {
  spec.define("GROUP", group_).define("SEGMENT", 4 * group_).define("SPAN", kSpan);
  return spec.define("SUM_UNIT", "0x1p-24f").define("FLATNESS", fmt::format("{:e}f", kFlatness));
}

Count Preparation::bytes_per_series(const Plan& plan) {
  const Count length = plan.shape.samples + 4 * kMostGroup;
  return bytes_of<cl_float>((needs_running_sums(plan) ? length : 0) + length / 16 +
                            2 * most_blocks(plan));
}

Count Preparation::measure(const Batch& batch, const Detrend& detrend) {
  const Count blocks = blocks_of(detrend, length_);
  const Count bytes = bytes_of<cl_float>(length_);
  if (blocks > 0) {
    const Count team = power_of_two_within(detrend.block / 12, 1, group_);
    dispatcher_.run(block_means_, {ceil_div(blocks * team, group_), group_, batch.series, bytes},
                    batch.samples, length_, batch.scales, batch.first, detrend.block, blocks, team,
                    means_);
    dispatcher_.run(running_median_, {ceil_div(blocks, group_), group_, batch.series}, means_,
                    blocks, detrend.window, medians_);
  }
  dispatcher_.run(partial_moments_, {spans_, group_, batch.series, bytes}, batch.samples, length_,
                  batch.scales, batch.first, medians_, detrend.block, blocks, partials_);
  dispatcher_.run(total_moments_, {1, group_, batch.series}, partials_, spans_, batch.scales,
                  batch.first, normalisers_, batch.flat);
  return blocks;
}

void Preparation::centre_coadds(const Batch& batch, const Detrend& detrend,
                                const SpectrumShape& shape, const Buffer<float>& frames) {
  const Count blocks = measure(batch, detrend);
  dispatcher_.run(centre_coadds_,
                  {ceil_div(shape.coadds + 1, 4 * group_), group_, batch.series,
                   bytes_of<float>(length_ + shape.coadds)},
                  batch.samples, length_, batch.scales, batch.first, medians_, detrend.block,
                  blocks, normalisers_, shape.factor, shape.coadds, shape.middle(), shape.size,
                  frames);
}

void Preparation::prepare(const Batch& batch, const Detrend& detrend) {
  const Count blocks = measure(batch, detrend);
  dispatcher_.run(running_sums_, {segments_, group_, batch.series, bytes_of<float>(2 * length_)},
                  batch.samples, length_, batch.scales, batch.first, medians_, detrend.block,
                  blocks, normalisers_, sums_, totals_);
  dispatcher_.run(join_segments_, {1, group_, batch.series}, totals_, segments_, starts_);
}

void Preparation::downsample(const Batch& batch, const Buffer<StageRecord>& stages, Interval which,
                             Count samples_made, const SeriesBuffer& workspace,
                             const Buffer<Unfit>& unfit) {
  const auto [kernel, is_new] = downsample_.try_emplace(batch.precision);
  if (is_new) device_.build(kernel->second, stages_program(batch.precision), "downsample", group_);
  const Count team =
      power_of_two_within(group_ / which.size(), std::min<Count>(32, group_), group_);
  dispatcher_.run(kernel->second,
                  {spans_, group_, batch.planes(),
                   bytes_of<cl_float>(series_per_word(batch.precision) * length_ + samples_made)},
                  sums_, starts_, segments_, batch.series, stages, which.begin, which.size(), team,
                  workspace.buffer, workspace.size, unfit);
}

void Preparation::leading_sums(const Batch& batch, const Buffer<StageRecord>& stages,
                               const Buffer<cl_uint2>& wanted, Interval which,
                               const SeriesBuffer& totals) {
  dispatcher_.run(leading_sums_, {ceil_div(which.size(), group_), group_, batch.series}, sums_,
                  starts_, segments_, stages, wanted, which.begin, which.size(), totals.buffer,
                  totals.size);
}

}  // namespace pleat::opencl
