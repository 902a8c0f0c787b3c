// The last pass of the folding tree. Follows tiles.cl.
//
// A boxcar's threshold is concave in its width, so over a span of widths it lies above the chord
// limit + slope * width. A profile with no stretch of (bin - slope) that sums to the limit has no
// hit at those widths, and the greatest such sum needs only one sweep of the profile: Kadane's
// maximum-subarray sweep. Work-items summarise short runs of bins, and the sweep goes over those.
//
// Bins arrive with the profile's mean and the slope of chord 1 already taken off.
//
// Set by the host: CHORDS, 2 to kMaxChords. RUN is odd, so that runs fall in different banks. With
// ENVELOPE_SNR, the S/N that the chords are for, every trial's S/N is estimated and none is listed.

#define PAIRS ((TILE_ROWS / 2 + TEAMS - 1) / TEAMS)  // of outputs, for each team

// The summary of a run: its total, and bounds on its greatest prefix and suffix. Only chord 0 has
// widths that can lie inside one run, so its bound on the prefix is the greatest stretch anywhere
// in the run. Chord 2 makes do with the bounds of chord 1, for which the host lowers its limit.
enum { kTotal, kNarrowPrefix, kNarrowSuffix, kWidePrefix, kWideSuffix, kFields };
// Work-items that each read four words at a time from neighbouring outputs then use different
// banks.
#define SUMMARY_PITCH (kFields * LANES + 4)
// After the summaries come the numbers of bins in the runs.
#define RUN_LENGTHS (TILE_ROWS * SUMMARY_PITCH)

// `counts` is 1 for each bin that the profile has, and 0 beyond its end. Chord 0 has `gentler` less
// slope than chord 1, which is a negative amount.
INLINE void summarise(Word* summary, const Word* head, const Word* tail, const Word* counts,
                      Word gentler) {
  Word total = 0, highest = 0, lowest = 0, suffix = 0, stretch = 0;
  UNROLL for (int k = 0; k < RUN; ++k) {
    const Word bin = plus(head[k], tail[k]);
    total = times_plus(bin, counts[k], total);
    highest = greater(highest, total);
    lowest = lesser(lowest, total);
    suffix = times_plus_or_0(plus(bin, gentler), counts[k], suffix);
    stretch = greater(stretch, suffix);
  }
  summary[kTotal] = total;
  summary[kNarrowPrefix] = stretch;
  summary[kNarrowSuffix] = suffix;
  summary[kWidePrefix] = highest;
  summary[kWideSuffix] = minus(total, lowest);
}

// Makes a work-item's run of each of its team's outputs, and summarises it. Outputs come in pairs
// that share their tail, one bin apart. The host starts tiles on such a pair, which makes first_row
// -1 where a node's rows are odd.
INLINE void summarise_outputs(Word summaries[PAIRS][2][kFields], const TileRecord* tile,
                              __local const Recipe* recipe, __local const Word* pool, uint width,
                              Word gentler) {
  const uint first = get_local_id(0) % LANES * RUN;
  Word counts[RUN];
  UNROLL for (int k = 0; k < RUN; ++k) counts[k] = first + k < width ? pack((float2)1) : 0;

  UNROLL for (int pair = 0; pair < PAIRS; ++pair) {
    const uint output = 2 * (pair * TEAMS + get_local_id(0) / LANES);
    UNROLL for (int field = 0; field < kFields; ++field) {
      summaries[pair][0][field] = summaries[pair][1][field] = 0;
    }
    if (output >= tile->rows || first >= width) continue;
    Word head[RUN];
    Word tail[RUN + 1];
    add_slots(tail, RUN + 1, pool + first - 1, recipe->offsets[output + 1] + NODES / 2, 1);
    add_slots(head, RUN, pool + first, recipe->offsets[output], 1);
    summarise(summaries[pair][0], head, tail, counts, gentler);
    if (!shares_head_with_previous(tile, output + 1))
      add_slots(head, RUN, pool + first, recipe->offsets[output + 1], 1);
    summarise(summaries[pair][1], head, tail + 1, counts, gentler);
  }
}

INLINE void put_summaries(Word summaries[PAIRS][2][kFields], const TileRecord* tile, uint width,
                          __local Word* pool) {
  const uint lane = get_local_id(0) % LANES;
  if (get_local_id(0) < LANES) {
    pool[RUN_LENGTHS + lane] = pack((float2)clamp((int)(width - lane * RUN), 0, RUN));
  }
  UNROLL for (int pair = 0; pair < PAIRS; ++pair) {
    const uint output = 2 * (pair * TEAMS + get_local_id(0) / LANES);
    if (output >= tile->rows) continue;
    UNROLL for (int field = 0; field < kFields; ++field) {
      pool[output * SUMMARY_PITCH + field * LANES + lane] = summaries[pair][0][field];
      pool[(output + 1) * SUMMARY_PITCH + field * LANES + lane] = summaries[pair][1][field];
    }
  }
}

// Sums of (bin - slope) over the bins swept so far.
typedef struct {
  Word all;
  Word best;
  Word best_prefix;
  Word best_suffix;
} __attribute__((aligned(16))) Sweep;

// Takes a sweep on over the summaries of one output. The chord has `gentler` less slope than
// chord 1. Runs beyond the profile's end are empty, so the loop is unrolled and its loads go out
// together.
INLINE Sweep sweep_runs(Sweep sweep, __local const Word* pool, uint output, uint chord,
                        Word gentler) {
  __local const Word* totals = pool + output * SUMMARY_PITCH;
  __local const Word* prefixes = totals + (chord == 0 ? kNarrowPrefix : kWidePrefix) * LANES;
  __local const Word* suffixes = prefixes + LANES;
  UNROLL for (uint run = 0; run < LANES; ++run) {
    const Word total = times_plus(gentler, pool[RUN_LENGTHS + run], totals[run]);
    sweep.best = greater(sweep.best, plus(sweep.best_suffix, prefixes[run]));
    sweep.best_prefix = greater(sweep.best_prefix, plus(sweep.all, prefixes[run]));
    sweep.best_suffix = greater(plus(sweep.best_suffix, total), suffixes[run]);
    sweep.all = plus(sweep.all, total);
  }
  return sweep;
}

// A bit for each series in which an output reaches any chord. A boxcar that wraps round is a suffix
// and a prefix.
INLINE uint reaching_series(__local const Sweep* sweeps, uint output,
                            __global const Chords* chords) {
  uint series = 0;
  UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
    const Sweep sweep = sweeps[chord * TILE_ROWS + output];
    const float2 best = unpack(greater(sweep.best, plus(sweep.best_suffix, sweep.best_prefix)));
    series |= (best.x >= chords->limit[chord] ? 1 : 0) | (best.y >= chords->limit[chord] ? 2 : 0);
  }
  return series;
}

#ifdef ENVELOPE_SNR
// In the middle of a chord's span, its slope adds as much to the threshold as its limit does.
INLINE float2 estimated_snrs(__local const Sweep* sweeps, uint output,
                             __global const Chords* chords) {
  float2 most = 0;
  UNROLL for (int chord = 0; chord < CHORDS; ++chord) {
    const Sweep sweep = sweeps[chord * TILE_ROWS + output];
    const float2 best = unpack(greater(sweep.best, plus(sweep.best_suffix, sweep.best_prefix)));
    most = fmax(most, best / chords->limit[chord]);
  }
  return ENVELOPE_SNR * (most + 1) / 2;
}
#endif

__kernel GROUP_SIZE void screen_tiles(__global const TileRecord* restrict tiles, ulong first_tile,
                                      __global const Word* restrict source,
                                      __global const TransformRecord* restrict transforms,
                                      __global const float* restrict totals,
                                      __global uint* survivor_counts,
                                      __global TrialRecord* survivors, Pitches pitches,
                                      uint series_count, __global const Unfit* restrict unfit,
                                      __global float* envelopes, uint first_series) {
  __local Recipe recipe;
  __local float4 pool4[POOL / 4];
  // These are here, as registers are scarce while slots are filled.
  __local Sweep sweeps[CHORDS * TILE_ROWS];
  __local Word gentler[CHORDS];  // than chord 1
  __local Word offsets[PLANES];  // to each bin
  __local uint live[PLANES];
  __local Word* pool = (__local Word*)pool4;
  const TileRecord tile = tiles[first_tile + get_group_id(0)];
  __global const TransformRecord* transform = transforms + tile.transform;
  __global const Chords* chords = &transform->chords[HALF];
  const uint item = get_local_id(0);
  const uint planes = end_plane(series_count) - first_plane();

  if (item < CHORDS) gentler[item] = pack((float2)(chords->slope[1] - chords->slope[item]));
  if (item < planes) {
    const uint plane = first_plane() + item;
    const uint series = plane * SERIES_PER_WORD;
    const float2 total = (float2)(totals[series * pitches.transforms + tile.transform],
                                  totals[min(series + HALF, series_count - 1) * pitches.transforms +
                                         tile.transform]);
    offsets[item] =
        pack(-chords->slope[1] - total * ((HALF ? transform->half_gain : 1) / tile.bins));
    live[item] = live_series(plane, series_count, unfit[plane].by_samples | unfit[plane].by_sums);
  }
  source += first_plane() * pitches.workspace + tile.source;
  write_recipe(&tile, source, &recipe, pool4);

  for (uint plane = 0; plane < planes; ++plane, source += pitches.workspace) {
    const uint bins = live[plane] != 0 ? tile.bins : 0;
    for (uint start = 0; start < bins; start += tile.tile_bins) {
      // Phase 1: sum the lower levels into slots.
      const uint width = min((uint)tile.tile_bins, tile.bins - start);
      fill_slots(&tile, source, &recipe, start, (width + RUN - 1) / RUN * RUN + HALO,
                 offsets[plane], pool);
      barrier(CLK_LOCAL_MEM_FENCE);

      // Phase 2: sum the upper levels in registers, and summarise each run.
      Word summaries[PAIRS][2][kFields];
      summarise_outputs(summaries, &tile, &recipe, pool, width, gentler[0]);
      barrier(CLK_LOCAL_MEM_FENCE);

      // Phase 3: the summaries take the slots' place.
      put_summaries(summaries, &tile, width, pool);
      barrier(CLK_LOCAL_MEM_FENCE);

      // Phase 4: some work-items each sweep on along one output, for one chord.
      if (item < CHORDS * TILE_ROWS && item % TILE_ROWS < tile.rows) {
        const uint chord = item / TILE_ROWS;
        const Sweep fresh = {0, 0, 0, 0};
        sweeps[item] = sweep_runs(start == 0 ? fresh : sweeps[item], pool, item % TILE_ROWS, chord,
                                  gentler[chord]);
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    // PoCL 3 runs a branch in every work-item if it comes straight after a loop with barriers in
    // it.
    barrier(CLK_LOCAL_MEM_FENCE);

    // Phase 5: list the outputs that may be hits.
    const uint shift = tile.first_row + item;
    if (live[plane] != 0 && item < tile.rows) {
      const bool is_trial = shift - transform->first_shift < transform->trials;
#ifdef ENVELOPE_SNR
      const float2 snrs = estimated_snrs(sweeps, item, chords);
      const uint listed = is_trial ? live[plane] : 0;
#else
      const uint listed = reaching_series(sweeps, item, chords) & (is_trial ? live[plane] : 0);
#endif
      UNROLL for (uint member = 0; member < SERIES_PER_WORD; ++member) {
        if ((listed >> member & 1) == 0) continue;
        const ulong series = (first_plane() + plane) * SERIES_PER_WORD + member;
#ifdef ENVELOPE_SNR
        envelopes[(first_series + series) * pitches.envelope + transform->first_trial + shift -
                  transform->first_shift] = member == 0 ? snrs.x : snrs.y;
#else
        survivors[series * pitches.survivors + atomic_inc(survivor_counts + series)] =
            (TrialRecord){tile.transform, shift};
#endif
      }
    }
  }
}
