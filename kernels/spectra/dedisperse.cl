// Sums delayed rows of 16-bit samples: the store's channels into sub-bands, and those into series.
// core/plan/dedispersion.hpp describes the sums.
//
// A group makes a tile: four sums for each of its teams, over 2 * HALF samples. It brings the rows
// that they share into local memory a chunk at a time. A word there holds a sample from each half
// of the tile, so that any delay is aligned, and one load serves both.
//
// Set by the host:
//   LANES   work-items in a team
//   TEAMS   teams in a group
//   EACH    words of each sum that a work-item makes: 1 to 32
//   WORDS   of local memory: a multiple of PIECE

#define PIECE (2 * LANES)  // words
#define BATCH 8            // pieces that a team loads at a time
#define INLINE static inline __attribute__((always_inline))
#define HALF (LANES * EACH)
#define TILE_KERNEL __kernel __attribute__((reqd_work_group_size(LANES * TEAMS, 1, 1))) void

// `source_first` is in the source's own samples. `pieces` have a row and a delay.
#define TILE_PARAMETERS                                                                     \
  __global const short *restrict source, ulong source_pitch, ulong source_first,            \
      __global const SumTileRecord *restrict tiles, uint tile_count,                        \
      __global const SumChunkRecord *restrict chunks, __global const int2 *restrict pieces, \
      __global const ushort4 *restrict offsets, __global const int4 *restrict targets,      \
      uint length, float gain, ulong target_pitch, ulong target_first

// The lower sample is raised to be positive, so that its sums borrow nothing from the upper.
uint word_of(int lower, int upper) {
  return (uint)upper << 16 | (uint)(lower + 0x8000);
}

// A team brings in every TEAMS-th piece of a chunk, BATCH at a time. All their loads go out before
// any is waited for. Each word is a row's samples at `first` and HALF later, from its delay on.
INLINE void load_pieces(__global const short* restrict source, ulong pitch,
                        __global const int2* restrict pieces, uint count, __local uint* words) {
  const uint lane = get_local_id(0) % LANES;
  for (uint first = get_local_id(0) / LANES; first < count; first += BATCH * TEAMS) {
    int samples[BATCH][4];
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      const int2 piece = pieces[min(first + k * TEAMS, count - 1)];
      __global const short* from = source + piece.x * pitch + (piece.y + lane);
#pragma unroll
      for (int i = 0; i < 4; ++i) samples[k][i] = from[i / 2 * LANES + i % 2 * HALF];
    }
#pragma unroll
    for (int k = 0; k < BATCH; ++k) {
      __local uint* to = words + (first + k * TEAMS) * PIECE + lane;
      if (first + k * TEAMS >= count) continue;
      to[0] = word_of(samples[k][0], samples[k][1]);
      to[LANES] = word_of(samples[k][2], samples[k][3]);
    }
  }
}

INLINE int sum_of(__global const short* restrict from, const int width) {
  if (width == 1) return *from;
  const short4 four =
      width == 2 ? (short4)(*(__global const short2*)from, 0, 0) : *(__global const short4*)from;
  return four.x + four.y + four.z + four.w;
}

// The same for rows that are decimated and weighted, `width` samples to a load. `last` is the last
// decimated sample that a row has.
INLINE void load_scaled_pieces(__global const short* restrict source, ulong pitch,
                               __global const int2* restrict pieces, uint count, uint last,
                               __global const float* restrict gains, uint factor, const int width,
                               __local uint* words) {
  const uint lane = get_local_id(0) % LANES;
  for (uint first = get_local_id(0) / LANES; first < count; first += BATCH / 2 * TEAMS) {
    int2 own[BATCH / 2];
    int sums[BATCH / 2][4] = {{0}};
#pragma unroll
    for (int k = 0; k < BATCH / 2; ++k) own[k] = pieces[min(first + k * TEAMS, count - 1)];
    for (uint part = 0; part < factor; part += width) {
#pragma unroll
      for (int k = 0; k < BATCH / 2; ++k) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const uint sample = min(own[k].y + lane + i / 2 * LANES + i % 2 * HALF, last);
          sums[k][i] += sum_of(source + own[k].x * pitch + (sample * factor + part), width);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < BATCH / 2; ++k) {
      __local uint* to = words + (first + k * TEAMS) * PIECE + lane;
      const int4 all = (int4)(sums[k][0], sums[k][1], sums[k][2], sums[k][3]);
      const int4 samples = convert_int4_rte(convert_float4(all) * gains[own[k].x]);
      if (first + k * TEAMS >= count) continue;
      to[0] = word_of(samples.x, samples.y);
      to[LANES] = word_of(samples.z, samples.w);
    }
  }
}

// Neighbouring groups make different sums of the same stretch of time, so they share it in cache.
// `width` is 0 for rows that are taken as they are. Only `subbands` or `series` is written.
INLINE void sum_tile(TILE_PARAMETERS, const int width, __global const float* restrict row_gains,
                     uint factor, const bool makes_series, __global short* restrict subbands,
                     __global float* restrict series, __local uint* words) {
  const uint index = get_group_id(0) % tile_count;
  const uint first = get_group_id(0) / tile_count * (2 * HALF);
  const uint lane = get_local_id(0) % LANES;
  const uint team = get_local_id(0) / LANES;
  const SumTileRecord tile = tiles[index];
  const int4 own_targets = targets[index * TEAMS + team];

  // A tile may start past the end of the rows, where no result depends on it.
  const ulong origin =
      min(source_first + (ulong)first * factor, (source_pitch / factor - 1) * factor);
  const uint last = min((source_pitch - origin) / factor - 1, (ulong)UINT_MAX);

  // The sums of whole words wrap round. With those of the upper samples, they give the lower ones'.
  uint wholes[4][EACH] = {{0}};
  int uppers[4][EACH] = {{0}};
  for (uint c = tile.first_chunk; c < tile.end_chunk; ++c) {
    const SumChunkRecord chunk = chunks[c];
    if (width == 0) {
      load_pieces(source + origin, source_pitch, pieces + chunk.first_piece, chunk.pieces, words);
    } else {
      load_scaled_pieces(source + origin, source_pitch, pieces + chunk.first_piece, chunk.pieces,
                         last, row_gains, factor, width, words);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint terms = own_targets.x < 0 ? 0 : chunk.terms;
#pragma unroll 2
    for (uint term = 0; term < terms; ++term) {
      const ushort4 starts = offsets[(chunk.first_term + term) * TEAMS + team];
      const uint each[4] = {starts.x, starts.y, starts.z, starts.w};
#pragma unroll
      for (int s = 0; s < 4; ++s) {
        __local const uint* from = words + each[s] + lane;
#pragma unroll
        for (int i = 0; i < EACH; ++i) {
          const uint word = from[i * LANES];
          wholes[s][i] += word;
          uppers[s][i] += as_int(word) >> 16;
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const int rows[4] = {own_targets.x, own_targets.y, own_targets.z, own_targets.w};
#pragma unroll
  for (int s = 0; s < 4; ++s) {
    const ulong start = max(rows[s], 0) * target_pitch + target_first + first + lane;
#pragma unroll
    for (int i = 0; i < 2 * EACH; ++i) {
      const int upper = uppers[s][i % EACH];
      const int sum = i >= EACH
                          ? upper
                          : as_int(wholes[s][i % EACH] - ((uint)upper << 16) - (tile.terms << 15));
      if (rows[s] < 0 || first + lane + i * LANES >= length) continue;
      if (makes_series) {
        series[start + i * LANES] = gain * sum;
      } else {
        subbands[start + i * LANES] = convert_int_rte(gain * sum);
      }
    }
  }
}

#define TILE_ARGUMENTS                                                                             \
  source, source_pitch, source_first, tiles, tile_count, chunks, pieces, offsets, targets, length, \
      gain, target_pitch, target_first

TILE_KERNEL sum_channels(TILE_PARAMETERS, __global short* restrict subbands) {
  __local uint words[WORDS];
  sum_tile(TILE_ARGUMENTS, 0, 0, 1, false, subbands, 0, words);
}

// The factor and the pitch are multiples of the width.
#define SUM_SCALED_CHANNELS(width)                                                           \
  TILE_KERNEL sum_scaled_by_##width(TILE_PARAMETERS, __global short* restrict subbands,      \
                                    __global const float* restrict row_gains, uint factor) { \
    __local uint words[WORDS];                                                               \
    sum_tile(TILE_ARGUMENTS, width, row_gains, factor, false, subbands, 0, words);           \
  }

SUM_SCALED_CHANNELS(1)
SUM_SCALED_CHANNELS(2)
SUM_SCALED_CHANNELS(4)

TILE_KERNEL sum_subbands(TILE_PARAMETERS, __global float* restrict series) {
  __local uint words[WORDS];
  sum_tile(TILE_ARGUMENTS, 0, 0, 1, true, 0, series, words);
}
