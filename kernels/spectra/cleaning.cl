// Measures and cleans a chunk of spectra, which lie channel fastest. core/model/cleaning.hpp
// defines the result.
//
// Set by the host:
//   GROUP   work-items in a group: a power of two, 32 to 256
//   SAMPLE  uchar, or float with NaN for a missing sample
//   MISSING the uchar that marks a missing sample, or -1
//   DRIFTS  1 if there is a table of drifts: each cell's level, slope, curve and weight
//   RUN     spectra in a run
//   CLIP    the greatest size of a cleaned sample

#define LANES 32  // work-items that take neighbouring channels
#define TEAMS (GROUP / LANES)
#define TILE 64  // samples of each row that a group makes

float value_of(SAMPLE sample) {
  return MISSING >= 0 && sample == MISSING ? NAN : (float)sample;
}

// A work-item takes one channel of one piece. `starts` has each piece's first spectrum, then the
// end.
__kernel void measure_pieces(__global const SAMPLE* restrict spectra, uint channels,
                             __global const uint* starts, __global PieceRecord* sums) {
  const uint channel = get_global_id(0);
  const uint piece = get_global_id(1);
  if (channel >= channels) return;
  const uint length = starts[piece + 1] - starts[piece];
  spectra += (ulong)starts[piece] * channels + channel;

  PieceRecord own = {0, NAN, 0, 0, 0, 0, 0};
  for (uint first = 0; first < length; first += RUN) {
    float values[RUN];
#pragma unroll
    for (uint i = 0; i < RUN; ++i)
      values[i] = value_of(spectra[min(first + i, length - 1) * (ulong)channels]);
    float run = 0;
#pragma unroll
    for (uint i = 0; i < RUN; ++i) {
      const float value = first + i < length ? values[i] : NAN;
      if (isnan(own.pivot)) own.pivot = value;
      const float difference = value - own.pivot;
      run += difference;
      if (isnan(difference)) continue;
      own.count += 1;
      own.sum += difference;
      own.squares += difference * difference;
    }
    if (isnan(run)) continue;
    own.runs += 1;
    own.run_sum += run / RUN;
    own.run_squares += run * run / (RUN * RUN);
  }
  sums[(ulong)piece * channels + channel] = own;
}

// How the chunk lies among the blocks.

// Where a spectrum lies: its block, and how many of that block's come before it.
uint2 place_of(const ChunkRecord* chunk, uint time) {
  if (time < chunk->first_left) return (uint2)(chunk->first_block, chunk->first_done + time);
  time -= chunk->first_left;
  return (uint2)(chunk->first_block + 1 + time / chunk->block, time % chunk->block);
}

// A channel's mean and gain at one time, from those that it has throughout.
float2 scale_at(const ChunkRecord* chunk, uint done, float2 scale, float4 drift) {
  if (!DRIFTS) return scale;
  const float share = done * chunk->step;
  return (float2)(scale.x + (drift.x + share * (drift.y + share * drift.z)), scale.y * drift.w);
}

// NaN for a sample that is missing or flagged. `scale` is the channel's mean and gain.
float scaled(SAMPLE stored, float2 scale, uchar flagged) {
  const float sample = value_of(stored);
  return flagged || isnan(sample) ? NAN : clamp((sample - scale.x) * scale.y, -CLIP, CLIP);
}

// A team takes one spectrum, and finds the mean of its good samples.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void spectrum_means(
    __global const SAMPLE* restrict spectra, ChunkRecord chunk,
    __global const float2* restrict scales, __global const uchar* restrict flagged,
    __global const float4* restrict drifts, __global float* restrict means) {
  __local float2 shares[GROUP];
  const uint time = get_global_id(0) / LANES;
  const uint lane = get_local_id(0) % LANES;
  const uint2 place = place_of(&chunk, time);
  float2 own = 0;
  for (uint channel = lane; time < chunk.spectra && channel < chunk.channels; channel += LANES) {
    const ulong cell = (ulong)place.x * chunk.channels + channel;
    const float value =
        scaled(spectra[(ulong)time * chunk.channels + channel],
               scale_at(&chunk, place.y, scales[channel], DRIFTS ? drifts[cell] : (float4)0),
               flagged[cell]);
    if (!isnan(value)) own += (float2)(value, 1);
  }
  shares[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (lane != 0 || time >= chunk.spectra) return;
  for (uint i = 1; i < LANES; ++i) own += shares[get_local_id(0) + i];
  means[time] = own.x / own.y;
}

// Makes `length` samples of each row of the store, from `first` on. A group reads along channels
// and writes along time, turning a tile round in local memory.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void clean_spectra(
    __global const SAMPLE* restrict spectra, ChunkRecord chunk,
    __global const float2* restrict scales, __global const uchar* restrict flagged,
    __global const float4* restrict drifts, __global const float* restrict fills, uint zero_dm,
    __global const float* restrict means, __global const uint* restrict rows, uint decimation,
    float unit, uint length, __global short* restrict store, ulong pitch, ulong first) {
  __local int tile[LANES][TILE + 1];
  const uint strips = (chunk.channels + LANES - 1) / LANES;
  const uint first_channel = get_group_id(0) % strips * LANES;
  const uint first_sample = get_group_id(0) / strips * TILE;
  const uint lane = get_local_id(0) % LANES;
  const uint channel = min(first_channel + lane, chunk.channels - 1);
  const float2 scale = scales[channel];

  // A team takes a run of samples, and looks its cell up only where a block starts.
  const uint first_own = get_local_id(0) / LANES * (TILE / TEAMS);
  uint time = (first_sample + first_own) * decimation;
  spectra += (ulong)time * chunk.channels + channel;
  uint start = 0;  // of the block, in the chunk's spectra; it may wrap round
  uint end = 0;
  uchar is_flagged = 0;
  float fill = 0;
  float4 drift = 0;
  for (uint i = first_own; i < first_own + TILE / TEAMS; ++i) {
    float sum = 0;
    for (const uint stop = min(time + decimation, chunk.spectra); time < stop;) {
      if (time >= end) {
        const uint2 place = place_of(&chunk, time);
        const ulong cell = (ulong)place.x * chunk.channels + channel;
        start = time - place.y;
        end = time < chunk.first_left ? chunk.first_left : start + chunk.block;
        is_flagged = flagged[cell];
        fill = zero_dm ? 0 : fills[cell];
        if (DRIFTS) drift = drifts[cell];
      }
#pragma unroll 4
      for (const uint last = min(stop, end); time < last; ++time, spectra += chunk.channels) {
        const float value =
            scaled(*spectra, scale_at(&chunk, time - start, scale, drift), is_flagged);
        sum += clamp(isnan(value) ? fill : zero_dm ? value - means[time] : value, -CLIP, CLIP);
      }
    }
    tile[lane][i] = convert_int_rte(sum * unit);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = get_local_id(0); i < LANES * TILE; i += GROUP) {
    const uint own = first_channel + i / TILE;
    const uint sample = first_sample + i % TILE;
    if (own < chunk.channels && sample < length) {
      store[rows[own] * pitch + first + sample] = tile[i / TILE][i % TILE];
    }
  }
}
