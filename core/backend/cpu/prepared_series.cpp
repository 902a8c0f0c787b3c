#include "backend/cpu/prepared_series.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backend/backend.hpp"
#include "base/maths/medians.hpp"
#include "base/parallel.hpp"

namespace pleat::cpu {
namespace {

/// Samples. Sums are formed chunk by chunk, so their rounding does not depend on the threads.
constexpr Count kChunk = 8192;
constexpr Count kBufferSize = kChunk + kLine;
constexpr Count kMediansPerTask = 512;
constexpr double kLargestCount = 2e9;  // under 2^31, with room for rounding

Count most_blocks(const Plan& plan) {
  Count blocks = 0;
  for (const RangePlan& range : plan.ranges) {
    if (range.detrend.block == 0) continue;
    blocks = std::max(blocks, plan.shape.samples / range.detrend.block);
  }
  return blocks;
}

/// Adds each value to all later ones. Four at a time, to shorten the chain of dependent additions.
void accumulate_in_place(double* values, Count count) {
  double total = 0;
  Count i = 0;
  for (; i + 4 <= count; i += 4) {
    const double two = values[i] + values[i + 1];
    const double three = two + values[i + 2];
    const double four = three + values[i + 3];
    values[i] += total;
    values[i + 1] = total + two;
    values[i + 2] = total + three;
    total += four;
    values[i + 3] = total;
  }
  for (; i < count; ++i) {
    total += values[i];
    values[i] = total;
  }
}

/// The nearest integer, modulo 2^32, to a value under 2^51 in magnitude.
std::uint32_t wrapped(double value) {
  constexpr double kWholeUnits = 0x1.8p52;  // adding it leaves the integer in the low bits
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(value + kWholeUnits));
}

/// The difference of two uniform deviates in [0, 1), hashed from the entry's number. With only one,
/// the errors' variance would follow the series, and later roundings would turn that into a bias.
double dither(Count entry) {
  constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio
  std::uint64_t bits = static_cast<std::uint64_t>(entry) * kGolden;
  bits = (bits ^ (bits >> 32)) * kGolden;
  const auto high = static_cast<std::uint32_t>(bits >> 32);
  const auto low = static_cast<std::uint32_t>(bits) ^ high;
  return static_cast<double>(Count{high} - Count{low}) * 0x1p-32;
}

/// Writes the entries of a stage that fall in `part`. sums[i] is the input's running sum at sample
/// part.begin + i, for i up to part.size() + 1.
void interpolate(const double* sums, Interval part, bool last_part, const StageSums& target) {
  const double factor = target.stage->factor;
  const Count entries = target.stage->samples + 1;
  const auto first_entry_from = [&](Count sample) {
    return std::min(entries, static_cast<Count>(std::ceil(static_cast<double>(sample) / factor)));
  };
  const Count end = last_part ? entries : first_entry_from(part.end);
  const double counts = 1 / target.unit;
  for (Count k = first_entry_from(part.begin); k < end; ++k) {
    const double position = static_cast<double>(k) * factor - static_cast<double>(part.begin);
    const auto i = static_cast<Count>(position);
    const double beyond = position - static_cast<double>(i);
    const double sum = (sums[i] + beyond * (sums[i + 1] - sums[i])) * counts;
    target.sums[k] = wrapped(target.dithered ? sum + dither(k) : sum);
  }
}

}  // namespace

PreparedSeries::PreparedSeries(const Plan& plan, int threads)
    : plan_(&plan),
      threads_(threads),
      buffers_(threads * kBufferSize),
      chunk_moments_(ceil_div(plan.shape.samples, kChunk)),
      sums_before_(chunk_moments_.size()) {
  block_means_.reserve(most_blocks(plan));
  medians_.reserve(most_blocks(plan));
}

Count PreparedSeries::bytes(const Plan& plan, int threads) {
  const Count chunks = ceil_div(plan.shape.samples, kChunk);
  return bytes_of<double>(threads * kBufferSize + 2 * most_blocks(plan) + chunks) +
         bytes_of<Moments>(chunks);
}

Interval PreparedSeries::chunk(Count index) const {
  return {index * kChunk, std::min(std::ssize(samples_), (index + 1) * kChunk)};
}

double* PreparedSeries::buffer(int thread) const {
  return buffers_.data() + thread * kBufferSize;
}

bool PreparedSeries::measure(std::span<const float> samples, const SampleScale& scale,
                             const Detrend& detrend) {
  samples_ = samples;
  detrend_ = plan_->is_raw_power() ? Detrend{} : detrend;
  offset_ = scale.pivot;
  if (detrend_.block > 0) find_trend();

  parallel_for(std::ssize(chunk_moments_), threads_, [&](Count index, int thread) {
    chunk_moments_[index] = residuals(chunk(index), buffer(thread));
  });
  Moments all;
  for (const Moments& moments : chunk_moments_) all += moments;
  const double mean = all.sum / all.count;

  if (plan_->is_raw_power()) {
    deviation_ = plan_->settings.direct.noise_mean.value_or(offset_ - scale.zero + mean);
    offset_ = scale.zero + deviation_;
    return deviation_ > 0;
  }
  offset_ += mean;
  const double spread = std::sqrt(std::max(0.0, all.squares / all.count - mean * mean));
  deviation_ = scale.noise > 0 ? scale.noise : spread / std::sqrt(scale.unfiltered);
  spread_ = spread / deviation_;
  reach_ = 0;
  double total = 0;
  for (Count index = 0; index < std::ssize(chunk_moments_); ++index) {
    const Moments& part = chunk_moments_[index];
    const double squares = std::max(0.0, part.squares - mean * (2 * part.sum - mean * part.count));
    reach_ = std::max(reach_, std::abs(total) + std::sqrt(part.count * squares));
    sums_before_[index] = total;
    total += part.sum - mean * part.count;
  }
  return deviation_ > kFlatness / scale.gain;
}

void PreparedSeries::find_trend() {
  const Count block = detrend_.block;
  const Count blocks = std::ssize(samples_) / block;
  block_means_.resize(blocks);
  medians_.resize(blocks);
  parallel_pieces(blocks, ceil_div(kChunk, block), threads_, [&](Interval part, int thread) {
    for (Count b = part.begin; b < part.end; ++b) {
      Moments moments;
      for (Count done = 0; done < block; done += kChunk) {
        const auto piece = samples_.subspan(b * block + done, std::min(kChunk, block - done));
        moments += subtract_line(piece, offset_, 0, buffer(thread));
      }
      block_means_[b] = moments.count > 0 ? moments.sum / moments.count
                                          : std::numeric_limits<double>::quiet_NaN();
    }
  });
  parallel_pieces(blocks, kMediansPerTask, threads_, [&](Interval part, int) {
    running_median(block_means_, detrend_.window, part, medians_);
  });
}

Moments PreparedSeries::residuals(Interval part, double* values) const {
  const Count block = detrend_.block;
  if (block == 0)
    return subtract_line(samples_.subspan(part.begin, part.size()), offset_, 0, values);

  // Line b runs from the centre of block b to that of the next. The outer two are level.
  const Count last = std::ssize(medians_) - 1;
  const double centre = static_cast<double>(block - 1) / 2;
  Moments moments;
  Count i = part.begin;
  for (Count b = std::min(last, (i + block - block / 2) / block - 1); i < part.end; ++b) {
    const Count end = b == last ? part.end : std::min(part.end, (b + 1) * block + block / 2);
    const bool level = b < 0 || b == last;
    const double slope = level ? 0 : (medians_[b + 1] - medians_[b]) / static_cast<double>(block);
    const double start =
        medians_[std::max<Count>(b, 0)] + slope * (static_cast<double>(i - b * block) - centre);
    moments += subtract_line(samples_.subspan(i, end - i), offset_ + start, slope,
                             values + (i - part.begin));
    i = end;
  }
  return moments;
}

void PreparedSeries::integrate(std::span<StageSums> stages) {
  const auto length = static_cast<double>(samples_.size());
  for (StageSums& target : stages) {
    if (target.unit > 0) continue;
    // The sum of the squares of the prepared samples bounds any partial sum.
    const double row = static_cast<double>(target.longest_row) * target.stage->factor;
    target.unit =
        std::min(spread_ * std::sqrt(row * length), 2 * reach_ / deviation_) / kLargestCount;
  }
  const Count chunks = std::ssize(sums_before_);
  parallel_for(chunks, threads_, [&](Count index, int thread) {
    const Interval part = chunk(index);
    double* sums = buffer(thread);
    sums[0] = sums_before_[index];
    residuals(part, sums + 1);
    sums[part.size() + 1] = 0;
    accumulate_in_place(sums, part.size() + 2);
    for (StageSums target : stages) {
      target.unit *= deviation_;
      interpolate(sums, part, index == chunks - 1, target);
    }
  });
}

void PreparedSeries::downsample(const Stage& stage, float* samples, double gain) {
  const double scale = gain / deviation_;
  const auto factor = static_cast<Count>(stage.factor);
  const Count size = ceil_div(kChunk, factor);
  parallel_pieces(stage.samples, size, threads_, [&](Interval part, int thread) {
    double* values = buffer(thread);
    float* next = samples + part.begin;
    double sum = 0;
    Count summed = 0;
    for (Count begin = part.begin * factor; begin < part.end * factor; begin += kChunk) {
      const Interval piece{begin, std::min(begin + kChunk, part.end * factor)};
      residuals(piece, values);
      for (Count i = 0; i < piece.size(); ++i) {
        sum += values[i];
        if (++summed < factor) continue;
        *next++ = static_cast<float>(sum * scale);
        sum = 0;
        summed = 0;
      }
    }
  });
}

}  // namespace pleat::cpu
