// One pass of the ladder that finds bursts, which core/plan/burst_ladder.hpp defines. A group takes
// a tile. A work-item coadds a run level by level in its registers, and only the runs' sums and
// their noise go through local memory. Nothing is stored but those sums and the hits.
//
// Set by the host:
//   GROUP      work-items in a group: a power of two, up to TILE_RUNS
//   STAGED     1 to read the tile through local memory, which a GPU does in wider loads; else 0
//   TILE_RUNS, SEGMENTS, GAP_SHARE  as in that header

#define RUN 16
#define LEVELS 4
#define KINDS (LEVELS + 1)  // of noise: that of single coadds, and then each level's
#define HALO 8              // runs
#define HELD (TILE_RUNS + 2 * HALO)
// Leaves a word after every 16, so that work-items which are 16 apart use different banks.
#define PADDED(i) ((i) + (i) / 16)
#define SPAN(level) (float)(((2 << (level)) + 1) * RUN)
#define GAIN(level, width) rsqrt((width) * (1 - (width) / SPAN(level)))

typedef struct {
  __global const float* coadds;  // from the start of the halo on
  int lowest, end;               // the places there of the row's first coadd, and after its last
  float pivot, gain;
  __local const float* staged;
  __local const float* sums;  // of the runs
} Tile;

float scaled(Tile tile, float value) {
  return isnan(value) ? 0 : (value - tile.pivot) * tile.gain;
}

float mirrored(Tile tile, int i) {
  const int place = i < tile.lowest ? 2 * tile.lowest - 1 - i : min(i, 2 * tile.end - 1 - i);
  return scaled(tile, tile.coadds[clamp(place, tile.lowest, tile.end - 1)]);
}

float coadd_of(Tile tile, int run, int i) {
  return STAGED ? tile.staged[PADDED(run * RUN) + PADDED(i)] : mirrored(tile, run * RUN + i);
}

// Intel's compiler for processors crashes on so many unrolled loads that may be mirrored.
#if STAGED
#define UNROLL_LOADS _Pragma("unroll")
#else
#define UNROLL_LOADS _Pragma("unroll 1")
#endif

// Calls VISIT(kind, first coadd, width, sum) for each boxcar of a run, without its baseline.
#define FOR_EACH_BOXCAR(tile, run, VISIT)                                             \
  {                                                                                   \
    float cells[2 * RUN];                                                             \
    UNROLL_LOADS for (int i = 0; i < 2 * RUN; ++i) cells[i] = coadd_of(tile, run, i); \
    float around = tile.sums[run];                                                    \
    _Pragma("unroll") for (int level = 0; level < LEVELS; ++level) {                  \
      const int cell = 1 << level;                                                    \
      _Pragma("unroll") for (int away = 1; away <= HALO; ++away) {                    \
        if (2 * away > cell && away <= cell)                                          \
          around += tile.sums[run - away] + tile.sums[run + away];                    \
      }                                                                               \
      const float baseline = around * (cell / SPAN(level));                           \
      _Pragma("unroll") for (int i = 0; i < RUN; ++i) {                               \
        if (i >= RUN >> level) continue;                                              \
        const float one = cells[i] - baseline;                                        \
        const float two = one + (cells[i + 1] - baseline);                            \
        if (level == 0) VISIT(0, i, 1, one);                                          \
        VISIT(level + 1, i * cell, 2 * cell, two);                                    \
        VISIT(level + 1, i * cell, 3 * cell, two + (cells[i + 2] - baseline));        \
      }                                                                               \
      _Pragma("unroll") for (int i = 0; i < RUN; ++i) {                               \
        if (i < RUN >> level) cells[i] = cells[2 * i] + cells[2 * i + 1];             \
      }                                                                               \
    }                                                                                 \
  }

// From one kind's segments, if `own` is the one at that quartile. Else negative.
float at_quartile(__local const float* means, int segments, int own, int quartile) {
  float loudest = 0;
  for (int i = 0; i < segments; ++i) loudest = fmax(loudest, means[i]);
  int gaps = 0;
  int rank = 0;
  for (int i = 0; i < segments; ++i) {
    gaps += means[i] < GAP_SHARE * loudest;
    rank += means[i] < means[own] || (means[i] == means[own] && i < own);
  }
  return rank == gaps + quartile * (segments - gaps) / 4 ? means[own] : -1;
}

// As ladder::noise_scale.
float noise_scale(int kind, int segment_runs) {
  return 1.2533141f /
         (1 + (kind == 0 ? 0.76f : -0.33f) * 0.755f * rsqrt((float)(segment_runs * (RUN >> kind))));
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void climb_ladder(
    __global const float* restrict source, __global const float2* restrict scales, LadderPass pass,
    __global float* restrict next, __global uint* restrict count,
    __global BoxcarRecord* restrict hits) {
  __local float staged[STAGED ? PADDED(HELD * RUN) : 1];
  __local float sums[HELD];
  __local float sizes[KINDS][PADDED(TILE_RUNS)];
  __local float means[KINDS][SEGMENTS];
  __local float noise[KINDS];

  const int item = get_local_id(0);
  const uint row = get_group_id(1);
  const ulong all_runs = (pass.length + RUN - 1) / RUN;
  // The host has divided, as a GPU takes long over that.
  const uint number = get_group_id(0);
  const long first_run = (ulong)number * pass.tile_runs + min(number, pass.longer_tiles);
  const int runs = pass.tile_runs + (number < pass.longer_tiles);
  const long origin = (first_run - HALO) * RUN;
  const float2 scale = pass.coadd_bits == 0 ? scales[pass.first_row + row] : (float2)(0, 1);
  const Tile tile = {source + pass.first + row * pass.pitch + origin,
                     max(-origin, -(long)HELD * RUN),
                     min((long)pass.length - origin, 2L * HELD * RUN),
                     scale.x,
                     scale.y,
                     staged,
                     sums};

#if STAGED
  if (tile.lowest <= 0 && tile.end >= HELD * RUN) {
#pragma unroll 17
    for (int i = item; i < HELD * RUN; i += GROUP) staged[PADDED(i)] = scaled(tile, tile.coadds[i]);
  } else {
    for (int i = item; i < HELD * RUN; i += GROUP) staged[PADDED(i)] = mirrored(tile, i);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  for (int run = item; run < runs + 2 * HALO; run += GROUP) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < RUN; ++i) sum += coadd_of(tile, run, i);
    sums[run] = sum;
    if (run >= HALO && run < HALO + runs) next[row * all_runs + first_run + run - HALO] = sum;
  }
  if (item < KINDS) noise[item] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  // Of all this work-item's runs: by kind, and then for 3 cells apart.
  float greatest[KINDS][2] = {{0}};
  for (int run = item; run < runs; run += GROUP) {
    float size[KINDS] = {0};
#define MEASURE(kind, first, width, sum)                        \
  {                                                             \
    const bool is_odd = (width) % 3 == 0 || (width) == 1;       \
    greatest[kind][is_odd] = fmax(greatest[kind][is_odd], sum); \
    if (is_odd) size[kind] += fabs(sum);                        \
  }
    FOR_EACH_BOXCAR(tile, run + HALO, MEASURE)
#pragma unroll
    for (int kind = 0; kind < KINDS; ++kind) {
      const int level = max(kind - 1, 0);
      sizes[kind][PADDED(run)] =
          size[kind] * (GAIN(level, kind == 0 ? 1 : 3 << level) / (RUN >> level));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int each = (runs + SEGMENTS - 1) / SEGMENTS;
  const int segments = (runs + each - 1) / each;
  for (int i = item; i < KINDS * SEGMENTS; i += GROUP) {
    const int first = i % SEGMENTS * each;
    const int end = min(first + each, runs);
    float total = 0;
    for (int run = first; run < end; ++run) total += sizes[i / SEGMENTS][PADDED(run)];
    means[i / SEGMENTS][i % SEGMENTS] = total / max(end - first, 1);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = item; i < KINDS * SEGMENTS; i += GROUP) {
    if (i % SEGMENTS >= segments) continue;
    const int kind = i / SEGMENTS;
    // As ladder::quartile_for.
    const float size = at_quartile(means[kind], segments, i % SEGMENTS, kind == 0 ? 3 : 1);
    if (size >= 0) noise[kind] = size * noise_scale(kind, each);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const float white = fmax(noise[0], pass.least_noise * scales[pass.first_row + row].y);
  if (!(white > 0)) return;

  // Kinds that the pass does not try get no gain.
  float gains[KINDS];
  float brightest = 0;
#pragma unroll
  for (int kind = 0; kind < KINDS; ++kind) {
    const int level = max(kind - 1, 0);
    const bool is_tried = kind == 0 ? pass.coadd_bits == 0 : level < pass.levels;
    gains[kind] = is_tried ? 1 / fmax(white, noise[kind]) : 0;
    brightest = fmax(
        brightest, gains[kind] * fmax(greatest[kind][0] * GAIN(level, 2 << level),
                                      greatest[kind][1] * GAIN(level, kind == 0 ? 1 : 3 << level)));
  }
  if (!(brightest > pass.snr_min)) return;

  // This is rare, so the boxcars are summed again to find which one it was.
  for (int run = item; run < runs; run += GROUP) {
    const int left = tile.end - (run + HALO) * RUN;
    float snr = pass.snr_min;
    int best_first = 0;
    int best_width = 0;
#define COMPARE(kind, first, width, sum)                                     \
  {                                                                          \
    const float own = (sum) * (gains[kind] * GAIN(max(kind - 1, 0), width)); \
    if (own > snr && (first) + (width) <= left) {                            \
      snr = own;                                                             \
      best_first = first;                                                    \
      best_width = width;                                                    \
    }                                                                        \
  }
    FOR_EACH_BOXCAR(tile, run + HALO, COMPARE)
    if (best_width == 0) continue;
    const uint place = atomic_inc(count);
    const BoxcarRecord hit = {((first_run + run) * RUN + best_first) << pass.coadd_bits,
                              (ulong)best_width << pass.coadd_bits, row, snr};
    if (place < pass.capacity) hits[place] = hit;
  }
}
