// The last pass of the folding tree. Follows ffa_tiles.cl.
//
// A boxcar's threshold is concave in its width, so over a span of widths it lies above
// the chord limit + slope * width. A profile with no run of (bin - slope) that sums to the limit
// has no hit at those widths, and the greatest such sum needs only one sweep of the profile.
//
// Set by the host: CHORDS, 2 to MAX_CHORDS. RUN is odd, so that runs fall in different banks.

#define PAIRS ((TILE_ROWS / 2 + TEAMS - 1) / TEAMS)  // of outputs, for each team
#define FIELDS (1 + 2 * CHORDS)
#define SUMMARY_PITCH (FIELDS * LANES + 1)

// Sums up a work-item's run: its total, then for each chord the highest and the lowest point of the
// running sum of (bin - slope). Only the first chord has widths that can lie inside one run; if one
// of those passes, the highest point is made infinite.
INLINE void summarise(float* summary, const float* head, const float* tail, const float* slope,
                      float first_limit, int length) {
  float total = 0;
  float inside = 0;
  UNROLL for (int field = 1; field < FIELDS; ++field) summary[field] = 0;
  UNROLL for (int k = 0; k < RUN; ++k) {
    total += k < length ? head[k] + tail[k] : 0;
    const float swept = fmin((float)(k + 1), (float)length);
    UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
      const float point = fma(-slope[chord], swept, total);
      if (chord == 0) inside = fmax(inside, point - summary[2]);
      summary[1 + 2 * chord] = fmax(summary[1 + 2 * chord], point);
      summary[2 + 2 * chord] = fmin(summary[2 + 2 * chord], point);
    }
  }
  summary[0] = total;
  if (inside >= first_limit) summary[1] = INFINITY;
}

// Sums of (bin - slope) over the bins swept so far.
typedef struct {
  float all;
  float best;
  float best_prefix;
  float best_suffix;
} Sweep;

INLINE void extend(Sweep* sweep, float total, float highest, float lowest) {
  sweep->best = fmax(sweep->best, sweep->best_suffix + highest);
  sweep->best_prefix = fmax(sweep->best_prefix, sweep->all + highest);
  sweep->best_suffix = total + fmax(sweep->best_suffix, -lowest);
  sweep->all += total;
}

// Outputs come in pairs that share their tail, one bin apart. The host starts tiles on such a pair,
// which makes first_row -1 where a node's rows are odd.
__kernel GROUP_SIZE void screen_tiles(__global const Tile* restrict tiles, ulong first_tile,
                                      __global const float* restrict source, ulong workspace_size,
                                      __global const Transform* restrict transforms,
                                      __global const float* restrict totals, ulong totals_size,
                                      __global uint* survivor_counts, __global uint2* survivors,
                                      ulong survivors_size) {
  __local Recipe recipe;
  __local float4 pool4[POOL / 4];
  __local float* pool = (__local float*)pool4;
  const ulong series = get_group_id(1);
  const Tile tile = tiles[first_tile + get_group_id(0)];
  __global const Transform* transform = transforms + tile.transform;
  source += series * workspace_size + tile.source;

  const float mean = totals[series * totals_size + tile.transform] / tile.bins;
  const float first_limit = transform->chord_limit[0];
  float slope[CHORDS];
  Sweep sweep = {0, 0, 0, 0};  // for one chord of one output
  UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
    slope[chord] = transform->chord_slope[chord] + mean;
  }
  write_recipe(&tile, source, &recipe, pool4);

  const uint item = get_local_id(0);
  const uint lane = item % LANES;
  const uint own_output = item % TILE_ROWS;
  const uint own_chord = min(item / TILE_ROWS, CHORDS - 1u);
  const bool sweeps = own_output < tile.rows && item < CHORDS * TILE_ROWS;
  const float own_slope = transform->chord_slope[own_chord] + mean;
  for (uint start = 0; start < tile.bins; start += tile.tile_bins) {
    const uint runs = (min((uint)tile.tile_bins, tile.bins - start) + RUN - 1) / RUN;
    fill_slots(&tile, source, &recipe, start, runs * RUN + HALO, pool);
    barrier(CLK_LOCAL_MEM_FENCE);

    const int length = tile.bins - start - lane * RUN;  // of its run, if that is under RUN
    float summaries[PAIRS][2][FIELDS];
    UNROLL for (int pair = 0; pair < PAIRS; ++pair) {
      const uint output = 2 * (pair * TEAMS + item / LANES);
      if (output >= tile.rows || lane >= runs) continue;
      __local const float* bins = pool + lane * RUN;
      float head[RUN];
      float tail[RUN + 1];
      add_slots(tail, RUN + 1, bins - 1, recipe.offsets[output + 1] + NODES / 2, 1);
      add_slots(head, RUN, bins, recipe.offsets[output], 1);
      summarise(summaries[pair][0], head, tail, slope, first_limit, length);
      if (!shares_head_with_previous(&tile, output + 1)) {
        add_slots(head, RUN, bins, recipe.offsets[output + 1], 1);
      }
      summarise(summaries[pair][1], head, tail + 1, slope, first_limit, length);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    UNROLL for (int pair = 0; pair < PAIRS; ++pair) {
      const uint output = 2 * (pair * TEAMS + item / LANES);
      if (output >= tile.rows || lane >= runs) continue;
      UNROLL for (int field = 0; field < FIELDS; ++field) {
        pool[output * SUMMARY_PITCH + field * LANES + lane] = summaries[pair][0][field];
        pool[(output + 1) * SUMMARY_PITCH + field * LANES + lane] = summaries[pair][1][field];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (sweeps) {
      __local const float* sums = pool + own_output * SUMMARY_PITCH;
      __local const float* highest = sums + (1 + 2 * own_chord) * LANES;
      const uint last = runs - 1;
#pragma unroll 7
      for (uint run = 0; run < last; ++run) {
        extend(&sweep, fma(-own_slope, (float)RUN, sums[run]), highest[run], highest[LANES + run]);
      }
      const float swept = min(tile.bins - start - last * RUN, (uint)RUN);
      extend(&sweep, fma(-own_slope, swept, sums[last]), highest[last], highest[LANES + last]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // A boxcar that wraps round is a suffix and a prefix.
  const float best = fmax(sweep.best, sweep.best_suffix + sweep.best_prefix);
  if (sweeps) pool[item] = best - transform->chord_limit[own_chord];
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint shift = tile.first_row + item;
  if (item < tile.rows && shift - transform->first_shift < transform->trials) {
    bool survives = false;
    UNROLL for (int chord = 0; chord < CHORDS; ++chord) survives |=
        pool[chord * TILE_ROWS + item] >= 0;
    if (survives) {
      survivors[series * survivors_size + atomic_inc(survivor_counts + series)] =
          (uint2)(tile.transform, shift);
    }
  }
}
