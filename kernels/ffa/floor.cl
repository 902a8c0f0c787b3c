// The noise floor, from the S/N of the trials that it samples. Follows score.cl.

float median_of_three(float a, float b, float c) {
  return clamp(a, fmin(b, c), fmax(b, c));
}

// As in core/plan/skew.cpp.
float snr_as_rare_as(float deviate, float skew) {
  float snr = deviate + skew * deviate * deviate / 6;
  for (int round = 0; round < 4 && snr * skew >= 0.03f; ++round) {
    const float excess = snr * skew;
    const float found = 2 * ((1 + excess) * log1p(excess) - excess) / (skew * skew);
    snr -= (found - deviate * deviate) * skew / (2 * log1p(excess));
  }
  return snr;
}

// A group fits the parabola for one width of one range, as core/plan/noise_floor.cpp does.
// After its three coefficients comes the least S/N of a hit.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void fit_floors(
    __global const RangeRecord* ranges, Pitches pitches, __global const float* floor_snrs,
    __global const ScaleRecord* scales, uint first_series, float snr_min,
    __global float4* parabolas) {
  __local float values[kFloorSegments * kSegmentSamples];
  __local float sorted[kFloorSegments * kSegmentSamples];
  __local float levels[kFloorSegments];
  const ulong series = get_group_id(1);
  const uint item = get_local_id(0);
  const uint width_index = get_group_id(0) % pitches.widths;
  __global const RangeRecord* range = ranges + get_group_id(0) / pitches.widths;
  const uint segments = width_index < range->width_count ? range->segments : 0;

  // Phase 1: sort each segment, by ranking its values.
  for (uint i = item; i < segments * kSegmentSamples; i += GROUP) {
    const ulong sample = series * pitches.floor_samples + range->first_sample + i;
    values[i] = floor_snrs[sample * pitches.widths + width_index];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item; i < segments * kSegmentSamples; i += GROUP) {
    const uint first = i - i % kSegmentSamples;
    const float value = values[i];
    uint rank = 0;
#pragma unroll 16
    for (uint j = first; j < first + kSegmentSamples; ++j) {
      rank += values[j] < value || (values[j] == value && j < i);
    }
    sorted[first + rank] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  // Phase 2: each segment's level.
  if (item < segments) {
    float quartiles[3];
    for (uint q = 0; q < 3; ++q) {
      const uint above = item * kSegmentSamples + (q + 1) * kSegmentSamples / 4;
      quartiles[q] = (sorted[above - 1] + sorted[above]) / 2;
    }
    const float spread = (quartiles[2] - quartiles[0]) / 1.349f;
    levels[item] = log(fmax(0.1f, quartiles[1] + range->sigmas * spread));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Phase 3: smooth the levels, and fit.
  float4 parabola = (float4)(segments == 0 ? -INFINITY : 0, 0, 0, 0);
  for (int i = 0; i < (int)segments; ++i) {
    const int inward = i == 0 ? 1 : -1;
    const float next = levels[i + inward];
    const bool at_end = i == 0 || i == (int)segments - 1;
    const float other = at_end ? 1.5f * next - 0.5f * levels[i + 2 * inward] : levels[i + 1];
    const float level = median_of_three(levels[i], next, other);
    parabola.xyz +=
        level * (float3)(range->weights[i][0], range->weights[i][1], range->weights[i][2]);
  }
  const float duty =
      (float)range->widths[min(width_index, range->width_count - 1)] / range->fewest_bins;
  const float skew = scales[first_series + series].skew * (1 - 2 * duty) * rsqrt(duty * (1 - duty));
  parabola.w = snr_as_rare_as(snr_min, fmax(skew, 0.0f));
  if (item == 0) parabolas[series * get_num_groups(0) + get_group_id(0)] = parabola;
}
