// Works on the store of cleaned spectra, where it lies. core/model/subtraction.hpp defines a
// component, and core/plan/store_layout.hpp the sums.
//
// Set by the host:
//   GROUP  work-items in a group: a power of two, up to TILE / 8
//   TILE   samples of a row that a group takes: a power of two, and at least a coadd
//   ROWS   rows that a group adds a model to

#define EACH (TILE / GROUP)

// A work-item adds a model to runs of eight samples, which it loads at once.
#define SAMPLE_OF(i) (((i) / 8 * GROUP + (int)get_local_id(0)) * 8 + (i) % 8)

// The CPU then rounds to the same counts.
#pragma OPENCL FP_CONTRACT OFF

// At so many samples after the start of coadd `first`.
float value_of(ComponentRecord own, __global const float* restrict numbers, uint subband,
               uint first, uint sample) {
  const uint coadd = min(first + (sample >> own.coadd_bits), own.last_coadd);
  return numbers[own.first_weight + subband + (coadd >> own.part_bits) * own.subbands] *
         numbers[own.first_value + coadd];
}

// Adds a component to this work-item's samples of a tile, which starts on sample `start` of the
// series. Within the tile 32 bits will do, which on a GPU takes far fewer instructions.
void add_component(ComponentRecord own, __global const float* restrict numbers, long start,
                   uint subband, float* sums) {
  const uint first = min((ulong)max(start, 0L) >> own.coadd_bits, (ulong)own.last_coadd);
  const int into = clamp(start - ((long)first << own.coadd_bits), (long)-TILE, (long)TILE);
  if (own.coadd_bits < 3) {
#pragma unroll
    for (int i = 0; i < EACH; ++i)
      sums[i] += value_of(own, numbers, subband, first, max(into + SAMPLE_OF(i), 0));
    return;
  }
  // A run then lies in two coadds at most.
#pragma unroll
  for (int i = 0; i < EACH; i += 8) {
    const uint last = max(into + SAMPLE_OF(i) + 7, 0);
    const float early = value_of(own, numbers, subband, first, max(into + SAMPLE_OF(i), 0));
    const float late = value_of(own, numbers, subband, first, last);
    const uint into_late = last & ((1u << own.coadd_bits) - 1);
#pragma unroll
    for (int k = 0; k < 8; ++k) sums[i + k] += 7 - k > into_late ? early : late;
  }
}

// Adds `sign` times a model to the first `length` samples of each row. `places` has, for each row
// and component, the sample of the series that the row starts on, and the row's sub-band or -1.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void add_model(
    __global short* restrict store, ulong pitch, ulong length, uint rows,
    __global const ComponentRecord* restrict components, uint count,
    __global const long2* restrict places, __global const float* restrict numbers, float unit,
    int sign) {
  const uint groups_across = (rows + ROWS - 1) / ROWS;
  const uint first_row = get_group_id(0) % groups_across * ROWS;
  const ulong first = get_group_id(0) / groups_across * (ulong)TILE;
  const int left = min(length - first, (ulong)TILE);
  ushort counts[EACH];
  __global const long2* counted = 0;
  for (uint row = first_row; row < min(first_row + ROWS, rows); ++row) {
    __global const long2* own = places + (ulong)row * count;
    if (own[0].y < 0) continue;
    // With no sweep, the rows of a sub-band are alike.
    bool is_alike = counted != 0;
    for (uint c = 0; c < count && is_alike; ++c)
      is_alike = own[c].x == counted[c].x && own[c].y == counted[c].y;
    if (!is_alike) {
      float sums[EACH] = {0};
      for (uint c = 0; c < count; ++c)
        add_component(components[c], numbers, own[c].x + (long)first, own[c].y, sums);
#pragma unroll
      for (int i = 0; i < EACH; ++i)
        counts[i] = (SAMPLE_OF(i) < left ? sign : 0) *
                    convert_int_rte(clamp(sums[i] * unit, -32767.0f, 32767.0f));
      counted = own;
    }
    __global short* tile = store + row * pitch + first;
#pragma unroll
    for (int i = 0; i < EACH; i += 8) {
      const ushort8 own = (ushort8)(counts[i], counts[i + 1], counts[i + 2], counts[i + 3],
                                    counts[i + 4], counts[i + 5], counts[i + 6], counts[i + 7]);
      if (SAMPLE_OF(i) < left) *(__global ushort8*)(tile + SAMPLE_OF(i)) += own;
    }
  }
}

__kernel void clear_samples(__global short* restrict store, ulong pitch, ulong first,
                            ulong length) {
  if (get_global_id(0) < length) store[get_global_id(1) * pitch + first + get_global_id(0)] = 0;
}

// A group sums the rows of one sub-band along a tile, and then the samples of each coadd. Reads are
// so contiguous however long a coadd is.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void sum_coadds(
    __global const short* restrict store, ulong pitch, ulong first, uint rows, uint subbands,
    __global const int* restrict delays, uint coadd_bits, uint coadds, float gain,
    __global float* restrict result) {
  __local int tile[TILE];
  const uint subband = get_group_id(0) % subbands;
  const uint start = get_group_id(0) / subbands * TILE;
  const uint first_row = ((ulong)subband * rows + subbands - 1) / subbands;
  const uint end_row = ((ulong)(subband + 1) * rows + subbands - 1) / subbands;
  const uint last = (coadds << coadd_bits) - 1;
  int totals[EACH] = {0};
  for (uint r = first_row; r < end_row; ++r) {
    __global const short* row = store + r * pitch + first + delays[r];
#pragma unroll
    for (uint i = 0; i < EACH; ++i)
      totals[i] += row[min(start + i * GROUP + (uint)get_local_id(0), last)];
  }
#pragma unroll
  for (uint i = 0; i < EACH; ++i) tile[i * GROUP + get_local_id(0)] = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint size = 1u << coadd_bits;
  for (uint own = get_local_id(0); own < TILE >> coadd_bits; own += GROUP) {
    long total = 0;
    // Each starts at another place, and so in another bank.
    for (uint i = 0; i < size; ++i) total += tile[own * size + ((own + i) & (size - 1))];
    const uint coadd = (start >> coadd_bits) + own;
    if (coadd < coadds) result[(ulong)subband * coadds + coadd] = gain * total;
  }
}
