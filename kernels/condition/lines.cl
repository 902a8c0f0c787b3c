// The passes of conditioning that fit lines and subtract them. Follows spectrum.cl.
//
// The direction of a series' fit has a value for each coadd, and lies in the place of its copy.

#define OWN_DIRECTION OWN_FRAME(copies, plan->nodes[0])

// As a coadd, but less the baseline and with nothing bridged, and the share that is present.
float2 residual_coadd(const Series* series, ulong index) {
  const uint factor = series->plan->factor;
  const uint level = series->work->baseline_level;
  const float baseline = level < series->plan->levels
                             ? nodes_about(series, level, (2 * index + 1) * factor).x
                             : series->work->level;
  const uint count = min((ulong)factor, series->plan->nodes[0] - index * factor);
  float2 sum = 0;
  for (uint i = 0; i < count; ++i) {
    const float sample = series->samples[index * factor + i];
    if (!isnan(sample)) sum += (float2)(sample - series->pivot - baseline, 1);
  }
  return sum * (float2)(coadd_scale(series), 1.0f / factor);
}

__kernel void frame_residuals(SERIES_PARAMETERS, __global float* restrict frames) {
  const Series series = OWN_SERIES;
  frames = OWN_FRAME(frames, plan->fft_size);
  const ulong first = get_group_id(0) * SPAN;
  for (ulong j = first + get_local_id(0); j < min(first + SPAN, plan->fft_size); j += GROUP)
    frames[j] = j < plan->coadds ? residual_coadd(&series, j).x : 0;
}

// Each group gives its part of the LineSums.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_lines(
    SERIES_PARAMETERS, __global const float* restrict gradients, __global float4* restrict sums) {
  __local float4 scratch[GROUP];
  const Series series = OWN_SERIES;
  gradients = OWN_FRAME(gradients, plan->fft_size);
  __global const float* directions = OWN_DIRECTION;
  // The mean over a coadd of the straight lines that join the values.
  const float3 weights = (float3)(0, 1, 0) + (float3)(1, -2, 1) * plan->neighbour_weight;
  float4 own = 0;
  for (ulong j = get_global_id(0); j < plan->coadds; j += get_global_size(0)) {
    const ulong before = max(j, 1UL) - 1;
    const ulong after = min(j + 1, plan->coadds - 1);
    const float2 residual = residual_coadd(&series, j);
    const float gradient =
        dot(weights, (float3)(removed_at(gradients, before), removed_at(gradients, j),
                              removed_at(gradients, after)));
    const float direction =
        series.work->length == 0
            ? 0
            : dot(weights, (float3)(directions[before], directions[j], directions[after]));
    own += (float4)(residual.x * (float2)(residual.x, gradient),
                    residual.y * gradient * (float2)(gradient, direction));
  }
  own = gather(scratch, own, false);
  if (get_local_id(0) == 0) sums[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = own;
}

__kernel void turn_direction(SERIES_PARAMETERS, __global const float* restrict gradients) {
  const float carried = works[get_group_id(1)].carried;
  gradients = OWN_FRAME(gradients, plan->fft_size);
  __global float* directions = OWN_DIRECTION;
  const ulong first = get_group_id(0) * SPAN;
  for (ulong j = first + get_local_id(0); j < min(first + SPAN, plan->coadds); j += GROUP)
    directions[j] = removed_at(gradients, j) + (carried == 0 ? 0 : carried * directions[j]);
}

__kernel void subtract_lines(SERIES_PARAMETERS) {
  const Series series = OWN_SERIES;
  __global const float* directions = OWN_DIRECTION;
  const uint factor = plan->factor;
  const float length = series.work->length * rsqrt((float)factor) / series.work->unit;
  const ulong first = get_group_id(0) * SPAN;
  const ulong first_coadd = first / factor;
  const uint into = first - first_coadd * factor;
  const uint count = min((ulong)SPAN, plan->nodes[0] - first);
#pragma unroll 4
  for (uint i = get_local_id(0); i < count; i += GROUP) {
    const ulong index = first_coadd + (into + i) / factor;
    const float offset = ((into + i) % factor + 0.5f) / factor - 0.5f;
    const ulong beside = offset < 0 ? max(index, 1UL) - 1 : min(index + 1, plan->coadds - 1);
    series.samples[first + i] -= length * mix(directions[index], directions[beside], fabs(offset));
  }
}
