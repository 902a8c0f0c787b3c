// Detrends, normalises and sums a batch of series. The second index is the series, counted from
// `first_series` among the raw samples.
//
// Set by the host:
//   GROUP    work-items in a group: a power of two, 32 to 256
//   SEGMENT  samples that share one running sum: 4 GROUP
//   SPAN     samples that one group sums or downsamples: a multiple of GROUP
//   SUM_UNIT of the fixed-point sums that join segments
//   FLATNESS the least standard deviation of scaled samples that can be searched

// Leaves in scratch[i] the sum over the `team` work-items that start at i.
void sum_teams(__local float4* scratch, float4 value, uint team) {
  const uint item = get_local_id(0);
  scratch[item] = value;
  for (uint step = team / 2; step > 0; step /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((item & (team - 1)) < step) scratch[item] += scratch[item + step];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// (sum, sum of squares, count) with one more value, unless that is missing.
float4 accumulate(float4 sums, float value) {
  return isnan(value) ? sums : sums + (float4)(value, value * value, 1, 0);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void block_means(
    __global const float* restrict samples, ulong length, __global const ScaleRecord* scales,
    uint first_series, ulong block, ulong blocks, uint team, __global float* restrict means) {
  __local float4 scratch[GROUP];
  const ulong series = get_group_id(1);
  const ScaleRecord scale = scales[first_series + series];
  const ulong index = get_global_id(0) / team;
  const uint lane = get_local_id(0) & (team - 1);

  float4 sums = 0;
  if (index < blocks) {
    samples += scale.row * length + index * block;
#pragma unroll 4
    for (ulong i = lane; i < block; i += team) {
      sums = accumulate(sums, (samples[i] - scale.pivot) * scale.gain);
    }
  }
  sum_teams(scratch, sums, team);
  sums = scratch[get_local_id(0)];
  if (lane == 0 && index < blocks) {
    means[series * blocks + index] = sums.z > 0 ? sums.x / sums.z : NAN;
  }
}

// `size` is odd and under 256. A work-item follows one point through the windows that hold it,
// keeping its rank up to date, and reports it to those where it is in the middle.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void running_median(
    __global const float* restrict means, ulong blocks, uint size,
    __global float* restrict medians) {
  __local float points[GROUP + 256];
  __local float lower[GROUP];
  __local float upper[GROUP];
  const ulong series = get_group_id(1);
  const uint item = get_local_id(0);
  const long origin = (long)get_group_id(0) * GROUP - size / 2;
  for (uint i = item; i < GROUP + size; i += GROUP) {
    points[i] = means[series * blocks + clamp(origin + i, 0L, (long)blocks - 1)];
  }
  lower[item] = upper[item] = NAN;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint own = item; own < GROUP + size - 1; own += GROUP) {
    const float value = points[own];
    const uint first = own < size ? 0 : own - size + 1;
    const uint end = isnan(value) ? first : min(own + 1, (uint)GROUP);
    // Points below this one less points above it; equal ones count by their place.
    int balance = 0;
    for (uint i = first; i < own; ++i) balance += (points[i] <= value) - (points[i] > value);
    for (uint i = own + 1; i < first + size; ++i) {
      balance += (points[i] < value) - (points[i] >= value);
    }
    for (uint window = first; window < end; ++window) {
      if (balance == 0 || balance == -1) lower[window] = value;
      if (balance == 0 || balance == 1) upper[window] = value;
      const float leaving = points[window];
      const float entering = points[window + size];
      balance += (entering < value) - (entering >= value) - (leaving <= value) + (leaving > value);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_global_id(0) < blocks) {
    medians[series * blocks + get_global_id(0)] = (lower[item] + upper[item]) / 2;
  }
}

// Reads detrended samples from some origin on, with one 64-bit division for them all.
typedef struct {
  __global const float* samples;
  __global const float* medians;
  ScaleRecord scale;
  uint count;        // samples from the origin to the end, or SPAN if that is less
  int first_block;   // relative to `medians`, as is
  int last_block;    // the last; -1 when not detrending
  float phase;       // of the origin, in blocks after the centre of block 0
  float per_sample;  // blocks
} Detrended;

Detrended detrended_from(ulong origin, __global const float* samples, ulong length,
                         __global const ScaleRecord* scales, uint first_series,
                         __global const float* medians, ulong block, ulong blocks) {
  const ulong series = get_group_id(1);
  Detrended from;
  from.medians = medians;
  from.scale = scales[first_series + series];
  from.samples = samples + from.scale.row * length + origin;
  from.count = origin < length ? min(length - origin, (ulong)SPAN) : 0;
  from.first_block = 0;
  from.last_block = -1;
  from.phase = 0;
  from.per_sample = 0;
  if (blocks > 0) {
    // Half-samples since the centre of the block before the first.
    const ulong halves = 2 * origin + 1 + block;
    const ulong passed = min(halves / (2 * block), blocks);
    from.medians += (long)(series * blocks + passed) - 1;
    from.first_block = passed == 0 ? 1 : 0;
    from.last_block = min(blocks - passed, (ulong)SPAN + 1);
    from.per_sample = 1.0f / block;
    from.phase = (halves - passed * 2 * block) * 0.5f * from.per_sample;
  }
  return from;
}

// NaN for a missing sample, and beyond the end.
float detrended(const Detrended* from, uint i) {
  if (i >= from->count) return NAN;
  const float value = (from->samples[i] - from->scale.pivot) * from->scale.gain;
  if (from->last_block < 0) return value;
  const float position = fma((float)i, from->per_sample, from->phase);
  const int before = (int)position;
  const float left = from->medians[clamp(before, from->first_block, from->last_block)];
  const float right = from->medians[min(before + 1, from->last_block)];
  return (value - left) - (position - before) * (right - left);
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void partial_moments(
    __global const float* restrict samples, ulong length, __global const ScaleRecord* scales,
    uint first_series, __global const float* restrict medians, ulong block, ulong blocks,
    __global float4* restrict partials) {
  __local float4 scratch[GROUP];
  const Detrended from = detrended_from(get_group_id(0) * SPAN, samples, length, scales,
                                        first_series, medians, block, blocks);
  float4 sums = 0;
#pragma unroll 8
  for (uint i = get_local_id(0); i < SPAN; i += GROUP) sums = accumulate(sums, detrended(&from, i));
  sum_teams(scratch, sums, GROUP);
  if (get_local_id(0) == 0) {
    partials[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = scratch[0];
  }
}

// Gives each series (what to subtract, what to multiply by), and marks those that are flat.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void total_moments(
    __global const float4* partials, ulong count, __global const ScaleRecord* scales,
    uint first_series, __global float2* normalisers, __global uint* flat) {
  __local float4 scratch[GROUP];
  const ulong series = get_group_id(1);
  float4 sums = 0;
  for (ulong i = get_local_id(0); i < count; i += GROUP) sums += partials[series * count + i];
  sum_teams(scratch, sums, GROUP);
  if (get_local_id(0) != 0) return;

  const ScaleRecord scale = scales[first_series + series];
  float mean = scratch[0].x / scratch[0].z;
  float unit = scale.noise > 0
                   ? scale.noise
                   : sqrt((scratch[0].y / scratch[0].z - mean * mean) / scale.unfiltered);
  bool usable = unit > FLATNESS;
  if (!isnan(scale.zero)) {
    if (!isnan(scale.noise_mean)) mean = scale.noise_mean;
    unit = mean - scale.zero;
    usable = unit > 0;
  }
  normalisers[series] = usable ? (float2)(mean, 1 / unit) : (float2)(0, 0);
  if (!usable) flat[first_series + series] = 1;
}

// The prepared series in sums of `factor` samples, for a transform of `size` whose time 0 is coadd
// `middle`. It writes one 0 after them, which completes the last pair.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void centre_coadds(
    __global const float* restrict samples, ulong length, __global const ScaleRecord* scales,
    uint first_series, __global const float* restrict medians, ulong block, ulong blocks,
    __global const float2* normalisers, ulong factor, uint coadds, uint middle, uint size,
    __global float* restrict frames) {
  const float2 normaliser = normalisers[get_group_id(1)];
  const float gain = normaliser.y * sqrt(2.0f / (coadds * factor));
#pragma unroll
  for (uint i = 0; i < 4; ++i) {
    const uint coadd = (4 * get_group_id(0) + i) * GROUP + get_local_id(0);
    float sum = 0;
    for (ulong done = 0; done < factor && coadd < coadds; done += SPAN) {
      const Detrended from = detrended_from(coadd * factor + done, samples, length, scales,
                                            first_series, medians, block, blocks);
      for (uint j = 0; j < min(factor - done, (ulong)SPAN); ++j) {
        const float value = detrended(&from, j);
        sum += isnan(value) ? 0 : value - normaliser.x;
      }
    }
    if (coadd <= coadds)
      frames[get_group_id(1) * size + ((coadd - middle) & (size - 1))] = sum * gain;
  }
}

// The running sum of the prepared series restarts in each segment, which keeps floats precise.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void running_sums(
    __global const float* restrict samples, ulong length, __global const ScaleRecord* scales,
    uint first_series, __global const float* restrict medians, ulong block, ulong blocks,
    __global const float2* normalisers, __global float4* restrict sums,
    __global long* restrict totals) {
  __local float scan[2][GROUP];
  const uint item = get_local_id(0);
  const ulong segment = get_group_id(1) * get_num_groups(0) + get_group_id(0);
  const float2 normaliser = normalisers[get_group_id(1)];
  const Detrended from = detrended_from(get_group_id(0) * SEGMENT, samples, length, scales,
                                        first_series, medians, block, blocks);

  float4 own = (float4)(detrended(&from, 4 * item), detrended(&from, 4 * item + 1),
                        detrended(&from, 4 * item + 2), detrended(&from, 4 * item + 3));
  own = select((own - normaliser.x) * normaliser.y, (float4)0, isnan(own));
  own.y += own.x;
  own.z += own.y;
  own.w += own.z;

  float through = own.w;
  uint side = 0;
  for (uint step = 1; step < GROUP; step *= 2, side ^= 1) {
    scan[side][item] = through;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item >= step) through += scan[side][item - step];
  }
  own += through - own.w;
  sums[segment * GROUP + item] = own;
  if (item == GROUP - 1) totals[segment] = convert_long_sat_rte(own.w / SUM_UNIT);
}

// Replaces each segment's total by the sum of those before it.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void join_segments(
    __global const long* restrict totals, ulong segments, __global long* restrict starts) {
  __local long shares[GROUP];
  totals += get_group_id(1) * segments;
  starts += get_group_id(1) * segments;
  const ulong share = (segments + GROUP - 1) / GROUP;
  const ulong begin = min(get_local_id(0) * share, segments);
  const ulong end = min(begin + share, segments);
  long sum = 0;
#pragma unroll 8
  for (ulong i = begin; i < end; ++i) sum += totals[i];
  shares[get_local_id(0)] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (uint i = 0; i < get_local_id(0); ++i) sum += shares[i];
#pragma unroll 8
  for (ulong i = begin; i < end; ++i) {
    starts[i] = sum;
    sum += totals[i];
  }
}
