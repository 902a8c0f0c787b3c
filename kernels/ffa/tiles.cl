// The fast path of the folding tree. A group makes TILE_ROWS neighbouring profiles of one node:
//
//  1. The few profiles that they need from each node LOCAL_LEVELS below are summed in registers,
//     straight from global memory, and put in slots of local memory, already rotated.
//  2. Each output is the sum of one slot from each of those nodes.
//
// This file has what the passes share: fold.cl stores its outputs, and screen.cl, the last
// pass, only lists those that may be hits. No team needs to run in lockstep. Follows word.cl and
// tree.cl.
//
// A group works out its recipe once, and follows it for up to PLANES planes.
//
// Set by the host (see opencl.ffa in docs/developers/tuning.md):
//   LANES, TEAMS      a group is TEAMS teams of LANES work-items; a team works on one profile
//   PLANES            most planes that a group takes
//   RUN               bins that a work-item holds
//   STRAIGHT          of those, how many have a faster path for when they cannot wrap round
//   ROWS_AT_ONCE      2 or 4, whose loads are under way together
//   TILE_ROWS         outputs of a group; even
//   LOCAL_LEVELS      1 to 4
//   MAX_TERMS         most rows summed into a slot
//   NODE_SLOTS        most profiles needed from one node
//   HALO              most that two outputs differ in the rotation of one slot
//   PITCH             bins in a slot: the widest tile and its halo, at most LANES RUN
//   POOL              words of local memory that slots, scratch and summaries take turns in
//   PTX               0 for portable code, 1 for inline PTX, 90 for that of sm_90 too
//   REGISTERS_CAPPED  1 if the build options cap a work-item's registers

#define GROUP (LANES * TEAMS)
#define NODES (1 << LOCAL_LEVELS)
#define SLOTS (NODES * NODE_SLOTS)
#define UNUSED 0xffff

#if REGISTERS_CAPPED
#define GROUP_SIZE  // NVIDIA's compiler ignores the cap on a kernel that states its group size
#else
#define GROUP_SIZE __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#endif

#if PTX
// Keeps the compiler from splitting a pointer into parts that it then adds again for every load.
#define KEEP_WHOLE(pointer) asm("" : "+l"(pointer))
INLINE Word READ(__global const Word* address) {
  uint bits;
  asm("ld.global.nc.b32 %0, [%1];" : "=r"(bits) : "l"(address));
#if HALF
  return bits;
#else
  return as_float(bits);
#endif
}
#else
#define KEEP_WHOLE(pointer)
#define READ(address) (*(address))
#endif

typedef struct {
  uint terms[SLOTS][MAX_TERMS];      // a row, above the bits of its rotation
  ushort offsets[TILE_ROWS][NODES];  // where in the pool each output's terms start
  ushort term_counts[SLOTS];
} __attribute__((aligned(16))) Recipe;

INLINE uint rotation_bits(uint bins) {
  return 32 - clz(bins - 1);
}

INLINE Term upper_term(const TileRecord* tile, int output, uint node) {
  const uint row = max(tile->first_row + output, 0);
  return descend(root_term(tile->node_rows, row), node, LOCAL_LEVELS);
}

// Works out which rows make each slot, and which slots make each output. `source` has the rows that
// will be read first.
INLINE void write_recipe(const TileRecord* tile, __global const Word* source,
                         __local Recipe* recipe, __local float4* scratch) {
  const uint item = get_local_id(0);
  for (uint slot = item; slot < SLOTS; slot += GROUP) recipe->term_counts[slot] = UNUSED;
  barrier(CLK_LOCAL_MEM_FENCE);

  // Phase 1: find each output's slots. A slot takes the rotation of the first output that uses it,
  // which is the least.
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

  // Phase 2: turn those into offsets in the pool.
  for (uint i = item; i < tile->rows * NODES; i += GROUP) {
    const uint slot = recipe->offsets[i / NODES][i % NODES];
    const uint rotation = upper_term(tile, i / NODES, i % NODES).shift - as_uint4(scratch[slot]).w;
    recipe->offsets[i / NODES][i % NODES] = slot * PITCH + rotation;
  }
  // Phase 3: list the stored rows that make each slot.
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
#if PTX >= 90
    // Asks the L2 cache for the whole row now. Neighbouring slots share nearly all their rows.
    if (tile->source_pitch % 4 == 0 && slot % NODE_SLOTS % 2 == 0) {
      __global const Word* row = source + (term.first + term.row) * tile->source_pitch;
      asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;"
                   :
                   : "l"(row), "r"(tile->source_pitch * 4));
    }
#endif
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

// The planes that this group takes.
INLINE uint first_plane() {
  return get_group_id(1) * PLANES;
}

INLINE uint end_plane(uint series_count) {
  return min(first_plane() + PLANES, (series_count + HALF) / SERIES_PER_WORD);
}

// Where a work-item reads in each row, before the row's rotation.
typedef struct {
  uint first;
  uint column[RUN];
} Columns;

// Both counts are constants, so that many loads are under way before the first is needed. The first
// `straight` of a work-item's bins do not wrap round, and so need no arithmetic.
INLINE void add_rows(Word* sum, const Columns* own, const TileRecord* tile,
                     __global const Word* source, __local const uint* terms, const int count,
                     const int straight) {
  const uint bits = rotation_bits(tile->bins);
  Word values[4][RUN];
  UNROLL for (int t = 0; t < count; ++t) {
    __global const Word* row = source + (terms[t] >> bits) * tile->source_pitch;
    const uint rotation = terms[t] & ((1u << bits) - 1);
    KEEP_WHOLE(row);

    UNROLL for (int k = 0; k < RUN; ++k) {
      values[t][k] = READ(k < straight ? row + (own->first + rotation) + k * LANES
                                       : row + wrap(own->column[k] + rotation, tile->bins));
    }
  }
  UNROLL for (int k = 0; k < RUN; ++k) {
    UNROLL for (int t = count - 1; t >= 0; --t) sum[k] = plus(sum[k], values[t][k]);
  }
}

INLINE void fill_slots_from(const Columns* own, const TileRecord* tile, __global const Word* source,
                            __local const Recipe* recipe, uint width, Word offset,
                            __local Word* pool, const int straight) {
  const uint lane = get_local_id(0) % LANES;
  for (uint slot = get_local_id(0) / LANES; slot < SLOTS; slot += TEAMS) {
    uint left = recipe->term_counts[slot];
    if (left == UNUSED) continue;
    Word sum[RUN];
    UNROLL for (int k = 0; k < RUN; ++k) sum[k] = slot < NODE_SLOTS ? offset : 0;
    __local const uint* terms = recipe->terms[slot];

#if ROWS_AT_ONCE == 4
    for (; left >= 4; left -= 4, terms += 4) add_rows(sum, own, tile, source, terms, 4, straight);
    if (left == 3) add_rows(sum, own, tile, source, terms, 3, straight);
    if (left == 2) add_rows(sum, own, tile, source, terms, 2, straight);
#else
#pragma unroll 1
    for (; left >= 2; left -= 2, terms += 2) add_rows(sum, own, tile, source, terms, 2, straight);
#endif
    if (left == 1) add_rows(sum, own, tile, source, terms, 1, straight);
    UNROLL for (int k = 0; k < RUN; ++k) {
      if (k * LANES + lane < width) pool[slot * PITCH + k * LANES + lane] = sum[k];
    }
  }
}

// Makes bins [start, start + width) of every slot. Neighbouring slots read nearly the same rows, so
// different teams make them at the same time, and the cache serves all but one. `offset` is added
// to every bin of the first node, and so of every output.
INLINE void fill_slots(const TileRecord* tile, __global const Word* source,
                       __local const Recipe* recipe, uint start, uint width, Word offset,
                       __local Word* pool) {
  const uint lane = get_local_id(0) % LANES;
  Columns own;

  own.first = start + lane;

  UNROLL for (int k = 0; k < RUN; ++k) {
    own.column[k] = wrap(start + min(k * LANES + lane, width - 1), tile->bins);
  }
  // No term is rotated by more than the number of the last output.
  if (STRAIGHT > 0 && start + STRAIGHT * LANES + tile->first_row + tile->rows <= tile->bins) {
    fill_slots_from(&own, tile, source, recipe, width, offset, pool, STRAIGHT);
  } else {
    fill_slots_from(&own, tile, source, recipe, width, offset, pool, 0);
  }
}

// sum[k] is the sum of bins[offset + k stride] over half of an output's offsets.
INLINE void add_slots(Word* sum, const int count, __local const Word* bins,
                      __local const ushort* offsets, const int stride) {
  UNROLL for (int node = 0; node < NODES / 2; ++node) {
    __local const Word* slot = bins + offsets[node];
    UNROLL for (int k = 0; k < count; ++k) {
      sum[k] = node == 0 ? slot[k * stride] : plus(sum[k], slot[k * stride]);
    }
  }
}

INLINE bool shares_head_with_previous(const TileRecord* tile, uint output) {
  const Term root = root_term(tile->node_rows, max(tile->first_row + (int)output, 0));
  const Term previous = root_term(tile->node_rows, max(tile->first_row + (int)output - 1, 0));
  return descend(root, 0, 1).row == descend(previous, 0, 1).row;
}
