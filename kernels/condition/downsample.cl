// Makes stages from the running sums that prepare.cl leaves. Follows word.cl.
//
// Set by the host: GROUP, SEGMENT, SPAN and SUM_UNIT, as in prepare.cl.

// The integral of the prepared series up to the start of a stage's sample k is *start + the result.
float integral_to(ulong k, const StageRecord* stage, __global const float* sums,
                  __global const long* starts, long* start) {
  const ulong i = k * stage->whole + mul_hi(k, stage->fraction);
  const float part = (uint)((k * stage->fraction) >> 40) * 0x1p-24f;
  const float before = i % SEGMENT == 0 ? 0 : sums[i - 1];
  *start = starts[i / SEGMENT];
  return fma(part, sums[i] - before, before);
}

// The sum of a stage's samples [from, to).
float integral(ulong from, ulong to, const StageRecord* stage, __global const float* sums,
               __global const long* starts) {
  long first_start;
  long last_start;
  const float first = integral_to(from, stage, sums, starts, &first_start);
  const float last = integral_to(to, stage, sums, starts, &last_start);
  return (last_start - first_start) * SUM_UNIT + (last - first);
}

// Moves values at random, alike in every run, by up to their last digit in half precision.
// Otherwise the rounding errors of a signal that has no noise would repeat, and fold up like a
// pulsar.
float2 dithered(float2 values, uint index) {
  uint bits = index * 0x9e3779b1u;
  bits = (bits ^ bits >> 15) * 0x85ebca77u;
  const float2 powers_of_2 = as_float2(as_uint2(values) & 0x7f800000);
  return fma(powers_of_2, (int)((bits ^ bits >> 13) * 0xc2b2ae3du) * 0x1p-41f, values);
}

// A group makes every stage's share of one span of the input, so that the span is read from cache.
// Here the second index is the plane.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void downsample(
    __global const float* restrict sums, __global const long* restrict starts, ulong segments,
    uint series_count, __global const StageRecord* stages, uint first_stage, uint stage_count,
    uint team, __global Word* restrict workspace, ulong workspace_size, __global Unfit* unfit) {
  const ulong plane = get_group_id(1);
  sums += plane * SERIES_PER_WORD * segments * SEGMENT;
  starts += plane * SERIES_PER_WORD * segments;
  const bool has_partner = HALF && 2 * plane + 1 < series_count;
  const ulong span = get_group_id(0);

  for (uint index = get_local_id(0) / team; index < stage_count; index += GROUP / team) {
    const StageRecord stage = stages[first_stage + index];
    const ulong end = span + 1 == get_num_groups(0)
                          ? stage.samples
                          : min(mul_hi((span + 1) * SPAN, stage.inverse), stage.samples);
    __global Word* target = workspace + plane * workspace_size + stage.target;
    float2 largest = 0;
    for (ulong k = mul_hi(span * SPAN, stage.inverse) + get_local_id(0) % team; k < end;
         k += team) {
      float2 values = integral(k, k + 1, &stage, sums, starts);
#if HALF
      if (has_partner)
        values.y = integral(k, k + 1, &stage, sums + segments * SEGMENT, starts + segments);
      values = dithered(values * stage.half_gain, k);
      largest = fmax(largest, fabs(values));
#endif
      target[k] = pack(values);
    }
    mark_unfit(&unfit[plane].by_samples, largest, stage.half_limit);
  }
}

// For each (stage, samples) in a list, the sum of that many samples from the stage's start.
__kernel void leading_sums(__global const float* sums, __global const long* starts, ulong segments,
                           __global const StageRecord* stages, __global const uint2* wanted,
                           uint first, uint count, __global float* totals, ulong totals_size) {
  const ulong series = get_group_id(1);
  if (get_global_id(0) >= count) return;
  const ulong index = first + get_global_id(0);
  const StageRecord stage = stages[wanted[index].x];
  totals[series * totals_size + index] = integral(
      0, wanted[index].y, &stage, sums + series * segments * SEGMENT, starts + series * segments);
}
