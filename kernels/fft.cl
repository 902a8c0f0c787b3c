// Passes of Stockham's FFT, each of up to 256 points. A work-item takes 16 of them in registers,
// and the rest of the pass goes through local memory. core/backend/opencl/fft.hpp lays the passes
// out.
//
// Set by the host:
//   GROUP  work-items in a group: a power of two, 16 to 256

#define FFT_TILE (16 * GROUP + 256)

float2 cmul(float2 a, float2 b) {
  return (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

float2 conjugate(float2 a) {
  return (float2)(a.x, -a.y);
}

// exp(-pi i x)
float2 twiddle(float x) {
  return (float2)(cospi(x), -sinpi(x));
}

static inline __attribute__((always_inline)) int bit_reversed(int index, int bits) {
  return ((index & 1) << 4 | (index & 2) << 2 | (index & 4) | (index & 8) >> 2 | index >> 4) >>
         (5 - bits);
}

// Leaves its result in bit-reversed order.
static inline __attribute__((always_inline)) void small_fft(float2* values, const int bits) {
  const float cosines[9] = {
      1, 0.92387953f, 0.70710678f, 0.38268343f, 0, -0.38268343f, -0.70710678f, -0.92387953f, -1};
#pragma unroll
  for (int bit = bits - 1; bit >= 0; --bit) {
#pragma unroll
    for (int r = 0; r < 1 << bits; ++r) {
      if (r >> bit & 1) continue;
      const int sixteenths = (r & ((1 << bit) - 1)) << (3 - bit);
      const float2 root =
          (float2)(cosines[sixteenths], -cosines[sixteenths < 4 ? 4 - sixteenths : sixteenths - 4]);
      const float2 difference = values[r] - values[r + (1 << bit)];
      values[r] += values[r + (1 << bit)];
      values[r + (1 << bit)] = sixteenths == 0   ? difference
                               : sixteenths == 4 ? (float2)(difference.y, -difference.x)
                                                 : cmul(difference, root);
    }
  }
}

// The second step of a pass, of 2^bits points.
static inline __attribute__((always_inline)) void finish_pass(__local const float2* tile,
                                                              __global float2* restrict to,
                                                              uint size, uint done,
                                                              const int bits) {
  const uint columns = GROUP >> bits;
#pragma unroll
  for (int part = 0; part < 16 >> bits; ++part) {
    // Neighbouring work-items write neighbouring points.
    const uint item = part * GROUP + get_local_id(0);
    const uint column = done == 1 ? item / 16 : item % columns;
    const uint row = done == 1 ? item % 16 : item / columns;
    const uint index = get_group_id(0) * columns + column;
    const uint within = index & (done - 1);
    float2 values[16];
#pragma unroll
    for (int r = 0; r < 1 << bits; ++r) values[r] = tile[(16 * r + row) * (columns + 1) + column];
    small_fft(values, bits);
    if (index >= size >> (4 + bits)) continue;
#pragma unroll
    for (int r = 0; r < 1 << bits; ++r) {
      to[((index - within) << (4 + bits)) + within + (row + 16 * bit_reversed(r, bits)) * done] =
          values[r];
    }
  }
}

// A pass shares a group's columns among its work-items. Each takes 16 points of one, size / 16
// apart, and this is the first.
uint first_point(uint size, uint bits) {
  const uint column_bits = 31 - clz((uint)GROUP) - (bits - 4);
  const uint column = get_local_id(0) & ((1 << column_bits) - 1);
  return min(((uint)get_group_id(0) << column_bits) + column, (size >> bits) - 1) +
         (get_local_id(0) >> column_bits) * (size >> bits);
}

// Makes transforms 2^bits times as long as `done`, for 4 to 8 bits, from the `values` of those.
static inline __attribute__((always_inline)) void pass_from(float2* values,
                                                            __global float2* restrict to, uint size,
                                                            uint done, uint bits,
                                                            __local float2* tile) {
  const uint column_bits = 31 - clz((uint)GROUP) - (bits - 4);
  const uint column = get_local_id(0) & ((1 << column_bits) - 1);
  const uint residue = get_local_id(0) >> column_bits;
  const uint index = first_point(size, bits) & ((size >> bits) - 1);
  const float angle = ldexp((float)(index & (done - 1)), (int)clz(done) - 30);
  const float share = ldexp((float)residue, -(int)bits);
  float2 factors[16];
  if (done > 1) {
    factors[1] = twiddle(angle / 16);
#pragma unroll
    for (int r = 1; r < 16; ++r) {
      if (r > 1) factors[r] = cmul(factors[r / 2], factors[r - r / 2]);
      values[r] = cmul(values[r], factors[r]);
    }
  }
  small_fft(values, 4);
  factors[0] = twiddle(angle * share);
  float2 step = twiddle(2 * share);
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    const int highest = r < 2 ? 1 : r < 4 ? 2 : r < 8 ? 4 : 8;
    if (r > 1 && r == highest) step = cmul(step, step);
    if (r > 0) factors[r] = cmul(factors[r - highest], step);
    tile[(16 * residue + r) * ((1 << column_bits) + 1) + column] =
        cmul(values[bit_reversed(r, 4)], factors[r]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (bits == 4) finish_pass(tile, to, size, done, 0);
  if (bits == 5) finish_pass(tile, to, size, done, 1);
  if (bits == 6) finish_pass(tile, to, size, done, 2);
  if (bits == 7) finish_pass(tile, to, size, done, 3);
  if (bits == 8) finish_pass(tile, to, size, done, 4);
}

// The points from zeros.x up to zeros.y are taken to be 0.
static inline __attribute__((always_inline)) void stockham_pass(
    __global const float2* restrict from, __global float2* restrict to, uint size, uint done,
    uint bits, uint2 zeros, __local float2* tile) {
  float2 values[16];
#pragma unroll
  for (int r = 0; r < 16; ++r) {
    const uint point = first_point(size, bits) + r * (size / 16);
    values[r] = point >= zeros.x && point < zeros.y ? 0 : from[point];
  }
  pass_from(values, to, size, done, bits, tile);
}

// Bins k and size - k of a real series, from the transform of its pairs.
float4 unpacked(__global const float2* pairs, ulong size, ulong k) {
  const float2 own = pairs[k];
  const float2 mirrored = conjugate(pairs[(size - k) & (size - 1)]);
  const float2 even = (own + mirrored) / 2;
  const float2 odd = cmul((own - mirrored) / 2, cmul((float2)(0, -1), twiddle((float)k / size)));
  return (float4)(even + odd, conjugate(even - odd));
}
