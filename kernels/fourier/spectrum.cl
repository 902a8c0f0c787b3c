// From centred coadds to amplitudes. Follows word.cl and fft.cl. Each series has two frames of
// `size` complex numbers, which the transform goes to and fro between.
//
// Set by the host:
//   WORD_GAIN   scales an amplitude for the screen
//   WORD_LIMIT  on its parts, once scaled, so that no profile overflows

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void transform_series(
    __global const float2* restrict from, __global float2* restrict to, uint size, uint done,
    uint bits, uint first_zero, uint end_zero) {
  __local float2 tile[FFT_TILE];
  stockham_pass(from + get_group_id(1) * size, to + get_group_id(1) * size, size, done, bits,
                (uint2)(first_zero, end_zero), tile);
}

// The first pass, for coadds that are single samples with no trend. It does centre_coadds' work on
// the way, which saves writing them and reading them back.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void transform_samples(
    __global const float* restrict samples, ulong length, __global const ScaleRecord* scales,
    uint first_series, __global const float2* normalisers, uint middle,
    __global float2* restrict to, uint size, uint bits) {
  __local float2 tile[FFT_TILE];
  const ScaleRecord scale = scales[first_series + get_group_id(1)];
  const float2 normaliser = normalisers[get_group_id(1)];
  const float gain = normaliser.y * sqrt(2.0f / length);
  samples += scale.row * length;
  float2 values[16];
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    const uint first = (2 * (first_point(size, bits) + r * (size / 16)) + middle) & (2 * size - 1);
    values[r] = (float2)(first < (uint)length ? samples[first] : NAN,
                         first + 1 < (uint)length ? samples[first + 1] : NAN);
  }
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    const float2 own = (values[r] - scale.pivot) * scale.gain;
    values[r] = select((own - normaliser.x) * gain, (float2)0, isnan(own));
  }
  pass_from(values, to + get_group_id(1) * size, size, 1, bits, tile);
}

void store_words(__global Word* words, uint index, float2 first, float2 second) {
  const float4 parts = clamp((float4)(first, second) * WORD_GAIN, -WORD_LIMIT, WORD_LIMIT);
  vstore2((Word2)(pack(parts.xz), pack(parts.yw)), index, words);
}

// Leaves the amplitudes in the frames, for polishing, and the first `reach` of them in words, for
// the screen. The second index is the plane.
__kernel void unpack_amplitudes(__global float2* restrict frames, uint size, uint series_count,
                                __global Word* restrict words, uint reach) {
  const uint k = get_global_id(0);
  if (k > size / 2) return;
  float4 bins[2] = {(float4)0, (float4)0};
  UNROLL for (int i = 0; i < SERIES_PER_WORD; ++i) {
    const ulong series = get_group_id(1) * SERIES_PER_WORD + i;
    if (series < series_count) bins[i] = unpacked(frames + series * size, size, k);
  }
  const bool has_mirror = k > 0 && 2 * k < size;
  UNROLL for (int i = 0; i < SERIES_PER_WORD; ++i) {
    const ulong series = get_group_id(1) * SERIES_PER_WORD + i;
    if (series < series_count) frames[series * size + k] = bins[i].xy;
    if (series < series_count && has_mirror) frames[series * size + size - k] = bins[i].zw;
  }
  words += 2 * get_group_id(1) * reach;
  if (k < reach) store_words(words, k, bins[0].xy, bins[1].xy);
  if (size - k < reach && has_mirror) store_words(words, size - k, bins[0].zw, bins[1].zw);
}
