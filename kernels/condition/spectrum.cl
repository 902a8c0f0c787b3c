// The passes of conditioning that work on a series' coadds and their spectrum. Follows pyramid.cl
// and fft.cl.
//
// Each place has two frames of fft_size floats, which the transform goes to and fro between. It
// takes them for half as many complex numbers.
//
// Set by the host, from their namesakes there: BAND_PROBES, BAND_ROUNDS, LINE_POWER,
// GEOMETRIC_MEAN, CLIPPED_MEAN, FIRST_KNOT, KNOT_SPACING.

#define OWN_FRAME(frames, pitch) ((frames) + works[get_group_id(1)].place * (pitch))

float coadd_scale(const Series* series) {
  return series->work->unit * rsqrt((float)series->plan->factor);
}

__kernel void make_coadds(SERIES_PARAMETERS, __global float* restrict frames) {
  const Series series = OWN_SERIES;
  const ulong index = get_global_id(0);
  if (index >= plan->coadds) return;
  const uint factor = plan->factor;
  const uint count = min((ulong)factor, plan->nodes[0] - index * factor);
  const float scale = coadd_scale(&series);
  const float level = series.work->level;
  float sum = 0;
  uint missing = factor - count;
#pragma unroll 4
  for (uint i = 0; i < count; ++i) {
    const float sample = series.samples[index * factor + i];
    missing += isnan(sample) ? 1 : 0;
    sum += isnan(sample) ? 0 : (sample - series.pivot - level) * scale;
  }
  if (missing > 0) sum += missing * bridge(&series, (2 * index + 1) * factor) * scale;
  OWN_FRAME(frames, plan->fft_size)[index] = sum;
}

// Of all the group's values: the sums of three fields, and the sum or the greatest of the last.
float4 gather(__local float4* scratch, float4 value, bool greatest) {
  const uint item = get_local_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  scratch[item] = value;
  for (uint apart = GROUP / 2; apart > 0; apart /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < apart) {
      const float4 own = scratch[item], other = scratch[item + apart];
      scratch[item] =
          (float4)(own.xyz + other.xyz, greatest ? fmax(own.w, other.w) : own.w + other.w);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[0];
}

// Each group also gives its part of the CoaddSums.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void window_coadds(
    __constant PyramidRecord* plan, __global const WorkRecord* restrict works,
    __global const float* restrict coadds, __global float* restrict frames,
    __global float4* restrict sums) {
  __local float4 scratch[GROUP];
  coadds = OWN_FRAME(coadds, plan->fft_size);
  frames = OWN_FRAME(frames, plan->fft_size);
  const ulong count = plan->coadds;
  float4 own = 0;
#pragma unroll 4
  for (ulong j = get_global_id(0); j < plan->fft_size; j += get_global_size(0)) {
    const float coadd = j < count ? coadds[j] : 0;
    const float bend = j > 0 && j + 1 < count ? coadd - (coadds[j - 1] + coadds[j + 1]) / 2 : 0;
    const float window =
        sinpi(fmin((float)j + 0.5f, (float)(long)(count - j) - 0.5f) * (1.0f / count));
    own += (float4)(coadd * coadd, bend * bend, bend * bend * window * window, bend * bend * bend);
    frames[j] = window * coadd;
  }
  own = gather(scratch, own, false);
  if (get_local_id(0) == 0) sums[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = own;
}

// Pads by odd reflection, blending from one end to the other.
__kernel void frame_coadds(SERIES_PARAMETERS, __global const float* restrict coadds,
                           __global float* restrict frames) {
  const Series series = OWN_SERIES;
  const ulong count = plan->coadds;
  const ulong size = plan->fft_size;
  coadds = OWN_FRAME(coadds, size);
  frames = OWN_FRAME(frames, size);
  const ulong first = get_group_id(0) * SPAN;
  const bool pads = first + SPAN > count;
  const float twice = 2 * coadd_scale(&series) * plan->factor;
  const float start = pads ? twice * bridge(&series, 0) : 0;
  const float end = pads ? twice * bridge(&series, 2 * plan->nodes[0]) : 0;
  for (ulong j = first + get_local_id(0); j < min(first + SPAN, size); j += GROUP) {
    float value = j < count ? coadds[j] : 0;
    if (j >= count) {
      const float way = ((j - count) + 0.5f) / (size - count);
      const float after = end - coadds[max((long)(2 * count - 1 - j), 0L)];
      const float before = start - coadds[min(size - 1 - j, count - 1)];
      value = after + (before - after) * way * way * (3 - 2 * way);
    }
    frames[j] = value;
  }
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void fft_pass(
    __global const WorkRecord* restrict works, __global const float2* restrict from,
    __global float2* restrict to, uint size, uint done, uint bits) {
  __local float2 tile[FFT_TILE];
  stockham_pass(OWN_FRAME(from, size), OWN_FRAME(to, size), size, done, bits, (uint2)0, tile);
}

__kernel void find_powers(__constant PyramidRecord* plan, __global const WorkRecord* restrict works,
                          __global const float2* restrict pairs, __global float* restrict powers) {
  const ulong size = plan->fft_size / 2;
  const ulong k = get_global_id(0);
  if (k > size / 2) return;
  const float4 bins = unpacked(OWN_FRAME(pairs, size), size, k);
  const float4 squares = bins * bins * (2.0f / plan->coadds);
  powers = OWN_FRAME(powers, 2 * size);
  powers[k] = squares.x + squares.y;
  powers[size - k] = squares.z + squares.w;
}

// A group takes one band, and gives its level, mean and peak.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void measure_bands(
    __constant PyramidRecord* plan, __global const WorkRecord* restrict works,
    __global const float* restrict powers, __global const SpanRecord* restrict spans,
    __global float* restrict found) {
  __local float4 scratch[GROUP];
  __global const WorkRecord* work = works + get_group_id(1);
  const bool is_wanted = get_group_id(0) < work->spans;
  const ulong index = work->first_span + (is_wanted ? get_group_id(0) : 0);
  const ulong count = is_wanted ? spans[index].end - spans[index].begin : 0;
  powers = OWN_FRAME(powers, plan->fft_size) + spans[index].begin;

  const uint probes = min((ulong)BAND_PROBES, count);
  float4 sums = 0;
  for (uint i = get_local_id(0); i < probes; i += GROUP)
    sums.x += log(fmax(powers[i * count / probes], 1e-30f));
  float level = exp(gather(scratch, sums, true).x / probes) / GEOMETRIC_MEAN;
  for (int round = 0; round < BAND_ROUNDS; ++round) {
    sums = 0;
#pragma unroll 8
    for (ulong i = get_local_id(0); i < count; i += GROUP) {
      const float power = powers[i];
      const bool is_noise = power < LINE_POWER * level;
      sums = (float4)(sums.xyz + (float3)(is_noise ? power : 0, is_noise ? 1 : 0, power),
                      fmax(sums.w, power));
    }
    sums = gather(scratch, sums, true);
    level = sums.x / sums.y / CLIPPED_MEAN;
  }
  // PoCL 3 runs a branch in every work-item if it comes straight after a loop with barriers in it.
  barrier(CLK_LOCAL_MEM_FENCE);
  if (is_wanted && get_local_id(0) == 0)
    vstore3((float3)(level, sums.z / count, sums.w), index, found);
}

// The share of a bin that is to be subtracted, raised to make up for the straight lines between the
// coadds.
float removed_share(__constant PyramidRecord* plan, __global const WorkRecord* work,
                    __global const SpanRecord* notches, ulong k) {
  const uint begun = spans_begun(notches, work->spans, k);
  float share = begun > 0 && k < notches[begun - 1].end ? 1 : 0;
  if (work->knots > 0) {
    const float place =
        clamp((log((float)k) - FIRST_KNOT) / KNOT_SPACING, 0.0f, work->knots - 1.0f);
    const uint knot = min((uint)place, work->knots - 2);
    share = 1 - exp(mix(work->gains[knot], work->gains[knot + 1], place - knot));
  }
  return share / (1 - 2 * plan->neighbour_weight * (1 - cospi(2.0f * k / plan->fft_size)));
}

// Gives the conjugates, so that the same transform leads back.
__kernel void keep_removed(__constant PyramidRecord* plan,
                           __global const WorkRecord* restrict works,
                           __global const SpanRecord* restrict spans,
                           __global const float2* restrict pairs, __global float2* restrict kept) {
  const ulong size = plan->fft_size / 2;
  const ulong k = get_global_id(0);
  if (k > size / 2) return;
  __global const WorkRecord* work = works + get_group_id(1);
  const float4 bins = unpacked(OWN_FRAME(pairs, size), size, k) / (2.0f * size);
  const float2 own = bins.xy * removed_share(plan, work, spans + work->first_span, k);
  const float2 mirrored =
      conjugate(bins.zw) * removed_share(plan, work, spans + work->first_span, size - k);
  const float2 odd =
      cmul(own - mirrored, cmul((float2)(0, 1), conjugate(twiddle((float)k / size))));
  kept = OWN_FRAME(kept, size);
  kept[k] = conjugate(own + mirrored + odd);
  if (k > 0 && 2 * k < size) kept[size - k] = own + mirrored - odd;
}

// The odd ones come back negated.
float removed_at(__global const float* removed, ulong index) {
  return index % 2 == 0 ? removed[index] : -removed[index];
}

__kernel void subtract_removed(SERIES_PARAMETERS, __global const float* restrict removed) {
  const Series series = OWN_SERIES;
  removed = OWN_FRAME(removed, plan->fft_size);
  const uint factor = plan->factor;
  const float level = series.work->level;
  const float unit = series.work->unit;
  const ulong first = get_group_id(0) * SPAN;
  const ulong first_coadd = first / factor;
  const uint into = first - first_coadd * factor;
  const uint count = min((ulong)SPAN, plan->nodes[0] - first);
#pragma unroll 4
  for (uint i = get_local_id(0); i < count; i += GROUP) {
    const ulong index = first_coadd + (into + i) / factor;
    const float offset = ((into + i) % factor + 0.5f) / factor - 0.5f;
    const float own = removed_at(removed, index);
    const float other = removed_at(removed, (index + (offset < 0 ? -1 : 1)) & (plan->fft_size - 1));
    const float sample = (series.samples[first + i] - series.pivot - level) * unit;
    series.samples[first + i] =
        sample - (own + fabs(offset) * (other - own)) * rsqrt((float)factor);
  }
}
