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
//   PIECE   words that a team loads at a time: a multiple of LANES
//   WORDS   of local memory: a multiple of PIECE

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

// Past the end of the row it gives samples that no result depends on.
int decimated(__global const short* restrict row, ulong first, uint factor, ulong pitch,
              float gain) {
  row += min(first, pitch - factor);
  int sum = 0;
#pragma unroll 4
  for (uint i = 0; i < factor; ++i) sum += row[i];
  return convert_int_rte(sum * gain);
}

// Neighbouring groups make different sums of the same stretch of time, so they share it in cache.
// `row_gains` is null for rows that are taken as they are. Either `subbands` or `series` is too.
static inline __attribute__((always_inline)) void sum_tile(TILE_PARAMETERS, const bool is_scaled,
                                                           __global const float* restrict row_gains,
                                                           uint factor, const bool makes_series,
                                                           __global short* restrict subbands,
                                                           __global float* restrict series,
                                                           __local uint* words) {
  const uint index = get_group_id(0) % tile_count;
  const uint first = get_group_id(0) / tile_count * (2 * HALF);
  const uint lane = get_local_id(0) % LANES;
  const uint team = get_local_id(0) / LANES;
  const SumTileRecord tile = tiles[index];
  const int4 own_targets = targets[index * TEAMS + team];

  // The sums of whole words wrap round. With those of the upper samples, they give the lower ones'.
  uint wholes[4][EACH] = {{0}};
  int uppers[4][EACH] = {{0}};
  for (uint c = tile.first_chunk; c < tile.end_chunk; ++c) {
    const SumChunkRecord chunk = chunks[c];
#pragma unroll 4
    for (uint p = team; p < chunk.pieces; p += TEAMS) {
      const int2 piece = pieces[chunk.first_piece + p];
      __global const short* row = source + piece.x * source_pitch;
      const uint at = first + piece.y + lane;
#pragma unroll
      for (uint i = 0; i < PIECE; i += LANES) {
        uint word;
        if (is_scaled) {
          const ulong lower = source_first + (ulong)(at + i) * factor;
          const float own = row_gains[piece.x];
          word = word_of(decimated(row, lower, factor, source_pitch, own),
                         decimated(row, lower + HALF * factor, factor, source_pitch, own));
        } else {
          __global const short* from = row + source_first + at;
          word = word_of(from[i], from[i + HALF]);
        }
        words[p * PIECE + i + lane] = word;
      }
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
  sum_tile(TILE_ARGUMENTS, false, 0, 1, false, subbands, 0, words);
}

TILE_KERNEL sum_scaled_channels(TILE_PARAMETERS, __global short* restrict subbands,
                                __global const float* restrict row_gains, uint factor) {
  __local uint words[WORDS];
  sum_tile(TILE_ARGUMENTS, true, row_gains, factor, false, subbands, 0, words);
}

TILE_KERNEL sum_subbands(TILE_PARAMETERS, __global float* restrict series) {
  __local uint words[WORDS];
  sum_tile(TILE_ARGUMENTS, false, 0, 1, true, 0, series, words);
}
