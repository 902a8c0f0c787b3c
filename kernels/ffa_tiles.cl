// The fast path of the folding tree. A group makes TILE_ROWS neighbouring profiles of one node:
//
//  1. The few profiles that they need from each node LOCAL_LEVELS below are summed in registers,
//     straight from global memory, and put in slots of local memory, already rotated.
//  2. Each output is the sum of one slot from each of those nodes.
//
// fold_tiles stores its outputs. screen_tiles, the last pass, only lists those that may be hits.
// Nothing here needs a team to run in lockstep. Follows tree.cl.
//
// Set by the host (see opencl.ffa in docs/configuration.md):
//   LANES, TEAMS  a group is TEAMS teams of LANES work-items; a team works on one profile
//   RUN           bins that a work-item holds; odd, so that runs fall in different banks
//   TILE_ROWS     outputs of a group; even
//   LOCAL_LEVELS  1 to 4
//   MAX_TERMS     most rows summed into a slot
//   NODE_SLOTS    most profiles needed from one node
//   HALO          most that two outputs differ in the rotation of one slot
//   PITCH         bins in a slot: the widest tile and its halo, at most LANES RUN
//   CHORDS        1 to MAX_CHORDS
//   POOL          floats of local memory that slots, scratch and summaries take turns in

#define GROUP (LANES * TEAMS)
#define NODES (1 << LOCAL_LEVELS)
#define SLOTS (NODES * NODE_SLOTS)
#define UNUSED 0xffff
#define UNROLL _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))

typedef struct {
  uint terms[SLOTS][MAX_TERMS];      // a row, above the bits of its rotation
  ushort offsets[TILE_ROWS][NODES];  // where in the pool each output's terms start
  ushort term_counts[SLOTS];
} __attribute__((aligned(16))) Recipe;

INLINE uint rotation_bits(uint bins) {
  return 32 - clz(bins - 1);
}

INLINE Term upper_term(const Tile* tile, int output, uint node) {
  const uint row = max(tile->first_row + output, 0);
  return descend(root_term(tile->node_rows, row), node, LOCAL_LEVELS);
}

// Works out which rows make each slot, and which slots make each output.
INLINE void write_recipe(const Tile* tile, __local Recipe* recipe, __local float4* scratch) {
  const uint item = get_local_id(0);
  for (uint slot = item; slot < SLOTS; slot += GROUP) recipe->term_counts[slot] = UNUSED;
  barrier(CLK_LOCAL_MEM_FENCE);

  // A slot takes the rotation of the first output that uses it, which is the least.
  const int lower_levels = max((int)tile->levels - LOCAL_LEVELS, 0);
  for (uint i = item; i < tile->rows * NODES; i += GROUP) {
    const int output = i / NODES;
    const uint node = i % NODES;
    const Term term = upper_term(tile, output, node);
    const uint slot = node * NODE_SLOTS + term.row - upper_term(tile, 0, node).row;
    recipe->offsets[output][node] = slot;
    if (output == 0 || upper_term(tile, output - 1, node).row != term.row) {
      scratch[slot] = as_float4((uint4)(term.first, term.rows, term.row, term.shift));
      recipe->term_counts[slot] = term_count(term, lower_levels);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = item; i < tile->rows * NODES; i += GROUP) {
    const uint slot = recipe->offsets[i / NODES][i % NODES];
    const uint rotation = upper_term(tile, i / NODES, i % NODES).shift - as_uint4(scratch[slot]).w;
    recipe->offsets[i / NODES][i % NODES] = slot * PITCH + rotation;
  }
  for (uint i = item; i < SLOTS << lower_levels; i += GROUP) {
    const uint slot = i >> lower_levels;
    const uint path = i - (slot << lower_levels);
    if (recipe->term_counts[slot] == UNUSED) continue;
    const uint4 fields = as_uint4(scratch[slot]);
    const Term node = {fields.x, fields.y, fields.z, fields.w};
    const Term term = descend(node, path, lower_levels);
    if (term.rows == 0) continue;
    recipe->terms[slot][term_place(node, term, path, lower_levels)] =
        (term.first + term.row) << rotation_bits(tile->bins) | term.shift % tile->bins;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// `count` is a constant, so that all the loads are under way before the first is needed.
INLINE void add_rows(float* sum, const uint* column, const Tile* tile,
                     __global const float* restrict source, __local const uint* terms,
                     const int count) {
  const uint bits = rotation_bits(tile->bins);
  UNROLL for (int t = 0; t < count; ++t) {
    __global const float* row = source + (terms[t] >> bits) * tile->source_pitch;
    const uint rotation = terms[t] & ((1u << bits) - 1);
    UNROLL for (int k = 0; k < RUN; ++k) sum[k] += row[wrap(column[k] + rotation, tile->bins)];
  }
}

// Makes bins [start, start + width) of every slot. Neighbouring slots read nearly the same rows, so
// different teams make them at the same time, and the cache serves all but one.
INLINE void fill_slots(const Tile* tile, __global const float* restrict source,
                       __local const Recipe* recipe, uint start, uint width, __local float* pool) {
  const uint lane = get_local_id(0) % LANES;
  uint column[RUN];
  UNROLL for (int k = 0; k < RUN; ++k) {
    column[k] = wrap(start + min(k * LANES + lane, width - 1), tile->bins);
  }
  for (uint slot = get_local_id(0) / LANES; slot < SLOTS; slot += TEAMS) {
    uint left = recipe->term_counts[slot];
    if (left == UNUSED) continue;
    float sum[RUN];
    UNROLL for (int k = 0; k < RUN; ++k) sum[k] = 0;
    __local const uint* terms = recipe->terms[slot];
    for (; left >= 4; left -= 4, terms += 4) add_rows(sum, column, tile, source, terms, 4);
    if (left == 3) add_rows(sum, column, tile, source, terms, 3);
    if (left == 2) add_rows(sum, column, tile, source, terms, 2);
    if (left == 1) add_rows(sum, column, tile, source, terms, 1);
    UNROLL for (int k = 0; k < RUN; ++k) {
      if (k * LANES + lane < width) pool[slot * PITCH + k * LANES + lane] = sum[k];
    }
  }
}

// sum[k] is the sum of bins[offset + k stride] over half of an output's offsets.
INLINE void add_slots(float* sum, const int count, __local const float* bins,
                      __local const ushort* offsets, const int stride) {
  UNROLL for (int node = 0; node < NODES / 2; ++node) {
    __local const float* slot = bins + offsets[node];
    UNROLL for (int k = 0; k < count; ++k) {
      sum[k] = node == 0 ? slot[k * stride] : sum[k] + slot[k * stride];
    }
  }
}

INLINE bool shares_head_with_previous(const Tile* tile, uint output) {
  const Term root = root_term(tile->node_rows, max(tile->first_row + (int)output, 0));
  const Term previous = root_term(tile->node_rows, max(tile->first_row + (int)output - 1, 0));
  return descend(root, 0, 1).row == descend(previous, 0, 1).row;
}

__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void fold_tiles(
    __global const Tile* restrict tiles, ulong first_tile, __global const float* restrict source,
    __global float* restrict target, ulong workspace_size) {
  __local Recipe recipe;
  __local float4 pool4[POOL / 4];
  __local float* pool = (__local float*)pool4;
  const Tile tile = tiles[first_tile + get_group_id(0)];
  source += get_group_id(1) * workspace_size + tile.source;
  target += get_group_id(1) * workspace_size + tile.target;
  write_recipe(&tile, &recipe, pool4);

  const uint lane = get_local_id(0) % LANES;
  const uint share = (tile.rows + TEAMS - 1) / TEAMS;
  const uint begin = get_local_id(0) / LANES * share;
  const uint end = min(begin + share, tile.rows);
  for (uint start = 0; start < tile.bins; start += tile.tile_bins) {
    const uint width = min((uint)tile.tile_bins, tile.bins - start);
    fill_slots(&tile, source, &recipe, start, width + HALO, pool);
    barrier(CLK_LOCAL_MEM_FENCE);

    float head[RUN];
    for (uint output = begin; output < end; ++output) {
      if (output == begin || !shares_head_with_previous(&tile, output)) {
        add_slots(head, RUN, pool + lane, recipe.offsets[output], LANES);
      }
      float tail[RUN];
      add_slots(tail, RUN, pool + lane, recipe.offsets[output] + NODES / 2, LANES);
      __global float* row = target + (tile.first_row + output) * tile.target_pitch + start + lane;
      UNROLL for (int k = 0; k < RUN; ++k) {
        if (k * LANES + lane < width) row[k * LANES] = head[k] + tail[k];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

// The screen. A boxcar's threshold is concave in its width, so over a span of widths it lies above
// the chord limit + slope * width. A profile with no run of (bin - slope) that sums to the limit
// has no hit at those widths, and the greatest such sum needs only one sweep of the profile.

#define PAIRS ((TILE_ROWS / 2 + TEAMS - 1) / TEAMS)  // of outputs, for each team
#define FIELDS (1 + 2 * CHORDS)
#define SUMMARY_PITCH (FIELDS * LANES + 1)

// Sums up a work-item's run: its total, then for each chord the highest and the lowest point of the
// running sum of (bin - slope). Only the first chord has widths that can lie inside one run; if one
// of those passes, the highest point is made infinite.
INLINE void summarise(float* summary, const float* head, const float* tail, const float* slope,
                      float first_limit) {
  float total = 0;
  float inside = 0;
  UNROLL for (int field = 1; field < FIELDS; ++field) summary[field] = 0;
  UNROLL for (int k = 0; k < RUN; ++k) {
    total += head[k] + tail[k];
    UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
      const float point = fma(-slope[chord], (float)(k + 1), total);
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
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void screen_tiles(
    __global const Tile* restrict tiles, ulong first_tile, __global const float* restrict source,
    ulong workspace_size, __global const Transform* restrict transforms,
    __global const float* restrict totals, ulong totals_size, __global uint* survivor_counts,
    __global uint2* survivors, ulong survivors_size) {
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
  Sweep sweep[CHORDS];
  UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
    slope[chord] = transform->chord_slope[chord] + mean;
    sweep[chord].all = sweep[chord].best = sweep[chord].best_prefix = sweep[chord].best_suffix = 0;
  }
  write_recipe(&tile, &recipe, pool4);

  const uint item = get_local_id(0);
  const uint lane = item % LANES;
  for (uint start = 0; start < tile.bins; start += tile.tile_bins) {
    // The last run may go past the end, into a repeat of the first bins.
    const uint runs = (min((uint)tile.tile_bins, tile.bins - start) + RUN - 1) / RUN;
    fill_slots(&tile, source, &recipe, start, runs * RUN + HALO, pool);
    barrier(CLK_LOCAL_MEM_FENCE);

    float summaries[PAIRS][2][FIELDS];
    UNROLL for (int pair = 0; pair < PAIRS; ++pair) {
      const uint output = 2 * (pair * TEAMS + item / LANES);
      if (output >= tile.rows || lane >= runs) continue;
      __local const float* bins = pool + lane * RUN;
      float head[RUN];
      float tail[RUN + 1];
      add_slots(tail, RUN + 1, bins - 1, recipe.offsets[output + 1] + NODES / 2, 1);
      add_slots(head, RUN, bins, recipe.offsets[output], 1);
      summarise(summaries[pair][0], head, tail, slope, first_limit);
      if (!shares_head_with_previous(&tile, output + 1)) {
        add_slots(head, RUN, bins, recipe.offsets[output + 1], 1);
      }
      summarise(summaries[pair][1], head, tail + 1, slope, first_limit);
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

    if (item < tile.rows) {
      __local const float* summary = pool + item * SUMMARY_PITCH;
#pragma unroll 4
      for (uint run = 0; run < runs; ++run) {
        UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
          extend(&sweep[chord], fma(-slope[chord], (float)RUN, summary[run]),
                 summary[(1 + 2 * chord) * LANES + run], summary[(2 + 2 * chord) * LANES + run]);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  const uint shift = tile.first_row + item;
  if (item >= tile.rows || shift - transform->first_shift >= transform->trials) return;
  bool survives = false;
  UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
    // A run that wraps round is a suffix and a prefix, less the bins that were swept twice.
    const float repeated = fma(transform->chord_slope[chord], (float)tile.bins, sweep[chord].all);
    const float wrapped = sweep[chord].best_suffix + sweep[chord].best_prefix - repeated;
    survives |= fmax(sweep[chord].best, wrapped) >= transform->chord_limit[chord];
  }
  if (survives) {
    survivors[series * survivors_size + atomic_inc(survivor_counts + series)] =
        (uint2)(tile.transform, shift);
  }
}
