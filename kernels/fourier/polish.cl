// From the screen's cells to polished peaks, as core/backend/fourier_peaks.cpp has it. Follows
// fft.cl and trials.cl.
//
// Set by the host:
//   GROUP  work-items in a group: a power of two, 16 to 128
// and, from their namesakes there: LONGEST_CHAIN, MOST_CLIMBS, LATTICE_BINS, NARROWEST_WIDTH,
// SIGMAS_IN_WIDTH, FEWEST_BINS and MOST_BINS.

#define POINT_SUMS 27
#define SUMS (POINT_SUMS + 9)  // then the squares of the gains, by step and width

uint range_of(__global const FourierRangeRecord* ranges, ulong cell) {
  uint range = 0;
  while (ranges[range].end_cell <= cell) ++range;
  return range;
}

bool is_best(__global const uint* own, int direction, uint chained) {
  for (int apart = 1; apart <= LONGEST_CHAIN; ++apart) {
    const uint other = own[direction * apart];
    if (other > *own || (other == *own && direction < 0)) return false;
    if (other <= chained) break;
  }
  return true;
}

// Lists each nominee as its series and its cell. At most every other cell is one.
__kernel void nominate(__global const uint* restrict cells, ulong cell_count,
                       __global const FourierRangeRecord* restrict ranges, __global uint* count,
                       __global uint2* nominees) {
  cells += get_group_id(1) * cell_count;
  for (ulong cell = get_global_id(0); cell < cell_count; cell += get_global_size(0)) {
    if (cells[cell] == 0) continue;
    const uint chained = ranges[range_of(ranges, cell)].chained;
    if (is_best(cells + cell, -1, chained) && is_best(cells + cell, 1, chained))
      nominees[atomic_inc(count)] = (uint2)(get_group_id(1), cell);
  }
}

// By Lagrange's polynomial through six amplitudes.
float2 amplitude_at(__global const float2* amplitudes, ulong position) {
  __global const float2* taps = amplitudes + (position >> 32);
  const float x = (uint)position * 0x1p-32f;
  const float outer = (x + 2) * (x - 3), middle = (x + 1) * (x - 2), inner = x * (x - 1);
  return middle * inner * (1.0f / 120) * ((x + 2) * taps[3] - (x - 3) * taps[-2]) +
         outer * inner * (1.0f / 24) * ((x - 2) * taps[-1] - (x + 1) * taps[2]) +
         outer * middle * (1.0f / 12) * (x * taps[1] - (x - 1) * taps[0]);
}

// `share` is the width, in turns, times the harmonic.
float template_gain(float share) {
  const float angle = M_PI_F / SIGMAS_IN_WIDTH * share;
  return exp(-2 * angle * angle);
}

uint power_within(uint value) {
  return 1u << (31 - clz(value));
}

// The points of a stencil, each first along its axis.
typedef struct {
  ulong steps[3];
  uint centres[3], widths[3], stride;
} Stencil;

Stencil stencil_about(ulong step, uint centre, uint width, int halvings,
                      const FourierRangeRecord* range) {
  const uint bins = LATTICE_BINS * range->bins;
  const uint stride = power_within(max(1u, width / NARROWEST_WIDTH >> halvings));
  const Stencil stencil = {
      {step, max(step - stride, range->least_step), min(step + stride, range->most_step)},
      {centre, (centre - stride) & (bins - 1), (centre + stride) & (bins - 1)},
      {width, max(width - max(2u, power_within(width - 1) / 4), (uint)NARROWEST_WIDTH),
       min(width + max(2u, power_within(width) / 4), bins / 2)},
      stride};
  return stencil;
}

// One work-item's share of the harmonics. `end` is the position that they stay under.
void add_harmonics(const Stencil* stencil, __global const float2* amplitudes, ulong end,
                   const FourierRangeRecord* range, __local float* shares) {
  const uint bins = LATTICE_BINS * range->bins;
  ulong positions[3];
  float sums[SUMS];
#pragma unroll
  for (int i = 0; i < 3; ++i)
    positions[i] = position_of(stencil->steps[i], range->oversampling, range->shift);
#pragma unroll
  for (int i = 0; i < SUMS; ++i) sums[i] = 0;
  for (uint k = get_local_id(0) + 1; k * stencil->widths[1] <= bins; k += GROUP) {
    float gains[3];
    float2 roots[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const uint reach = k * stencil->widths[i];
      gains[i] = reach <= bins ? template_gain((float)reach / bins) : 0;
      roots[i] = twiddle(2.0f * (k * stencil->centres[i] & (bins - 1)) / bins);
    }
#pragma unroll
    for (int s = 0; s < 3; ++s) {
      if (k * positions[s] >= end) continue;
      const float2 amplitude = amplitude_at(amplitudes, k * positions[s]);
#pragma unroll
      for (int i = 0; i < 9; ++i) sums[9 * s + i] += gains[i % 3] * dot(amplitude, roots[i / 3]);
#pragma unroll
      for (int w = 0; w < 3; ++w) sums[POINT_SUMS + 3 * s + w] += gains[w] * gains[w];
    }
  }
#pragma unroll
  for (int i = 0; i < SUMS; ++i) shares[i * (GROUP + 1) + get_local_id(0)] = sums[i];
}

// The best bin of the level's own profile, as a bin of the lattice.
uint best_centre(__global const float2* amplitudes, ulong end, ulong position, uint level,
                 uint finest_bins, __local float2* harmonics, __local float* profile) {
  const uint count = (finest_bins >> level) / 2;
  const uint bins = max(finest_bins >> level, (uint)FEWEST_BINS);
  const float width = (float)(NARROWEST_WIDTH << level) / (LATTICE_BINS * finest_bins);
  for (uint k = get_local_id(0); k < count; k += GROUP) {
    harmonics[k] = k > 0 && k * position < end
                       ? template_gain(k * width) * amplitude_at(amplitudes, k * position)
                       : 0;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  // Bins half a turn apart differ only in the sign of the odd harmonics.
  float2 best = (float2)(-INFINITY, 0);
  for (uint bin = get_local_id(0); bin < bins / 2; bin += GROUP) {
    const float2 root = twiddle(-2.0f * bin / bins), squared = twiddle(-4.0f * bin / bins);
    float2 even = 0, odd = 0;
    for (uint k = count; k > 0; k -= 2) {
      even = cmul(even, squared) + harmonics[k - 2];
      odd = cmul(odd, squared) + harmonics[k - 1];
    }
    const float turned = cmul(odd, root).x;
    if (even.x + fabs(turned) > best.x)
      best = (float2)(even.x + fabs(turned), turned < 0 ? bin + bins / 2 : bin);
  }
  vstore2(best, get_local_id(0), profile);
  barrier(CLK_LOCAL_MEM_FENCE);
  best = vload2(0, profile);
  for (uint i = 1; i < min(bins / 2, (uint)GROUP); ++i) {
    if (profile[2 * i] > best.x) best = vload2(i, profile);
  }
  return (uint)best.y * (LATTICE_BINS * finest_bins / bins);
}

// Each group takes one nominee after another.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void polish(
    __global const uint* restrict count, __global const uint2* restrict nominees,
    __global const uint* restrict cells, ulong cell_count,
    __global const FourierRangeRecord* restrict ranges, __global const float2* restrict spectra,
    uint size, __global uint* peak_count, __global PolishedRecord* peaks) {
  __local float2 harmonics[MOST_BINS / 2];
  __local float profile[2 * GROUP];
  __local float shares[SUMS * (GROUP + 1)];
  __local float sums[SUMS];
  const ulong end = (ulong)(size - 3) << 32;
  for (uint number = get_group_id(0); number < *count; number += get_num_groups(0)) {
    const uint series = nominees[number].x, cell = nominees[number].y;
    const uint index = range_of(ranges, cell);
    const FourierRangeRecord range = ranges[index];
    __global const float2* amplitudes = spectra + (ulong)series * size;
    const uint entry = cells[series * cell_count + cell];
    const uint level = entry >> 8 & 15;
    ulong step =
        clamp((ulong)(cell - range.cell_origin) * range.bins + ((entry & 255) << (level + 2)),
              range.least_step, range.most_step);
    uint centre = best_centre(amplitudes, end, position_of(step, range.oversampling, range.shift),
                              level, range.bins, harmonics, profile);
    uint width = NARROWEST_WIDTH << level;
    float snr = 0;
    for (int round = 0, halvings = 0, goes_on = 1; round < MOST_CLIMBS && goes_on; ++round) {
      const Stencil stencil = stencil_about(step, centre, width, halvings, &range);
      add_harmonics(&stencil, amplitudes, end, &range, shares);
      barrier(CLK_LOCAL_MEM_FENCE);
      const uint items = min(LATTICE_BINS * range.bins / stencil.widths[1], (uint)GROUP);
      for (uint i = get_local_id(0); i < SUMS; i += GROUP) {
        float sum = 0;
        for (uint item = 0; item < items; ++item) sum += shares[i * (GROUP + 1) + item];
        sums[i] = i < POINT_SUMS ? sum : sum > 0 ? rsqrt(sum) : 0;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      int best = 0;
      snr = -INFINITY;
#pragma unroll
      for (int i = 0; i < POINT_SUMS; ++i) {
        const float own = sums[i] * sums[POINT_SUMS + i / 9 * 3 + i % 3];
        if (!(own > snr)) continue;
        snr = own;
        best = i;
        step = stencil.steps[i / 9];
        centre = stencil.centres[i / 3 % 3];
        width = stencil.widths[i % 3];
      }
      halvings += best == 0;
      goes_on = best > 0 || (stencil.stride > 1 && snr > width / stencil.stride);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    // PoCL 3 runs a branch in every work-item if it comes straight after a loop with barriers in
    // it.
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0 && snr >= range.snr_min) {
      const PolishedRecord peak = {step, series, index, centre, width, snr};
      peaks[atomic_inc(peak_count)] = peak;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// The best S/N of each row of one range, at any level, for a stack. The second index is the series.
__kernel void fourier_envelopes(__global const float* restrict kept, ulong kept_pitch,
                                ulong first_kept, uint first_trial, uint last_trial, uint levels,
                                __global float* restrict envelopes, ulong pitch, ulong first) {
  const uint row = get_global_id(0);
  if (row > last_trial - first_trial) return;
  kept += get_group_id(1) * kept_pitch + first_kept;
  float best = 0;
  for (uint level = 0; level < levels; ++level) {
    const uint rounding = 1 << level >> 1;
    const uint lowest = (first_trial + rounding) >> level;
    best = fmax(best, kept[((last_trial - row + rounding) >> level) - lowest]);
    kept += ((last_trial + rounding) >> level) - lowest + 1;
  }
  envelopes[get_group_id(1) * pitch + first + row] = best;
}
