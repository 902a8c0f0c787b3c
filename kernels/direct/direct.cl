// The direct search. A team folds one trial of one series in registers, then makes every halving
// and every coadd level in its scratch, thresholding each bin as it is made. The teams of a group
// take neighbouring trials, and share each stretch of the series through local memory.
//
// Set by the host (see opencl.direct in docs/developers/tuning.md):
//   LANES, TEAMS  a group is TEAMS teams of LANES work-items; LANES is a power of two
//   VECTOR        neighbouring bins in each load: 1, 2, 4 or 8
//   IN_LOCAL      1 if the scratch is local memory, 0 if it is global
//   HELD          vectors that a work-item sums at a time
//   WINDOW        samples shared at a time, a multiple of 4; 0 to read global memory, for profiles
//                 that are too long to be held all at once

#define GROUP (LANES * TEAMS)
#define REACH (HELD * LANES * VECTOR)  // samples that a team reads of one row at a time
#define UNROLL _Pragma("unroll")
#define INLINE static inline __attribute__((always_inline))
#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)

#if VECTOR == 1
typedef float Vector;
#define LOAD(address) (*(address))
#define STORE(value, address) (*(address) = (value))
#else
typedef JOIN(float, VECTOR) Vector;
#define LOAD(address) JOIN(vload, VECTOR)(0, address)
#define STORE(value, address) JOIN(vstore, VECTOR)(value, 0, address)
#endif

#if IN_LOCAL
#define SCRATCH __local
#define SCRATCH_FENCE CLK_LOCAL_MEM_FENCE
#else
#define SCRATCH __global
#define SCRATCH_FENCE CLK_GLOBAL_MEM_FENCE
#endif

#if WINDOW
#define SAMPLES __local
#define WINDOW_QUADS ((WINDOW + REACH + 3) / 4)
#else
#define SAMPLES __global
#endif

// A work-item's place in its fold. It takes every ways-th row.
typedef struct {
  ulong position;  // of its next row, like a period
  ulong step;
  uint end;  // one past the start of the trial's last row
} Rows;

INLINE Rows rows_of(const DirectTrialRecord* trial, uint way, uint ways) {
  const ulong rounding = 0x80000000UL;
  const Rows rows = {way * trial->period + rounding, ways * trial->period,
                     (((trial->rows - 1) * trial->period + rounding) >> 32) + 1};
  return rows;
}

// Adds the rows that start before `end`. `samples` begins with sample `origin`. Trials span one
// octave, so the first half of what is held is nearly always wanted.
INLINE void add_rows(Vector* sum, uint wanted, SAMPLES const float* samples, uint origin, uint end,
                     Rows* rows) {
#pragma unroll 2
  for (; (uint)(rows->position >> 32) < end; rows->position += rows->step) {
    SAMPLES const float* row = samples + ((uint)(rows->position >> 32) - origin);
    UNROLL for (int k = 0; k < HELD; ++k) {
      if (k <= (HELD - 1) / 2 || k * LANES * VECTOR < wanted)
        sum[k] += LOAD(row + k * LANES * VECTOR);
    }
  }
}

// Every team of the group must call this. It reads up to WINDOW + REACH samples past `length`.
INLINE void fold(__global const float* restrict samples, uint length,
                 const DirectTrialRecord* trial, uint ways, SCRATCH float* window,
                 SCRATCH float* profile) {
  const uint way_lanes = LANES / ways;
  const uint way = get_local_id(0) % LANES / way_lanes;
  const uint own_bin = get_local_id(0) % way_lanes * VECTOR;
#if WINDOW
  const uint base = 0;
#else
  for (uint base = 0; base < trial->bins; base += REACH)
#endif
  {
    Vector sum[HELD];
    UNROLL for (int k = 0; k < HELD; ++k) sum[k] = 0;
    Rows rows = rows_of(trial, way, ways);
#if WINDOW
    for (uint origin = 0; origin < length; origin += WINDOW) {
#pragma unroll 8
      for (uint quad = get_local_id(0); quad < WINDOW_QUADS; quad += GROUP) {
        ((__local float4*)window)[quad] = ((__global const float4*)(samples + origin))[quad];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      add_rows(sum, trial->bins, window + own_bin, origin, min(origin + WINDOW, rows.end), &rows);
      barrier(CLK_LOCAL_MEM_FENCE);
    }
#else
    add_rows(sum, trial->bins - base, samples + base + own_bin, 0, rows.end, &rows);
#endif
    UNROLL for (int k = 0; k < HELD; ++k) {
      const uint bin = base + own_bin + k * LANES * VECTOR;
      if (bin < trial->bins) STORE(sum[k], profile + way * way_lanes * VECTOR + bin);
    }
  }
}

// A rung is made from the one it comes from as from[i stride] + from[i stride + offset].
INLINE float rung_bin(SCRATCH const float* from, uint stride, uint offset, uint i) {
  return offset == 0 ? from[i] : from[i * stride] + from[i * stride + offset];
}

// Orders floats as unsigned integers.
INLINE uint ordered(float value) {
  return as_uint(value) ^ (as_int(value) < 0 ? 0xffffffffu : 0x80000000u);
}

// Hits beyond the capacity are still counted, so that the host can make room and search again.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void direct(
    DirectLaunch launch, __global const float* restrict samples,
    __global const DirectTrialRecord* restrict trials, __global const float* restrict thresholds,
    SCRATCH float4* aligned_scratch, __global uint* hit_count, __global DirectHitRecord* hits,
    __global uint* greatest) {
  const uint lane = get_local_id(0) % LANES;
  const uint series = get_group_id(1);
  const uint place_in_launch = get_global_id(0) / LANES;
  const uint trial_index = launch.first_trial + min(place_in_launch, launch.trial_count - 1);
  DirectTrialRecord trial = trials[trial_index];
  if (place_in_launch >= launch.trial_count) trial.bins = 0;

  SCRATCH float* const scratch = (SCRATCH float*)aligned_scratch;
  const ulong job = series * get_num_groups(0) * TEAMS + place_in_launch;
  SCRATCH float* halved =
      scratch + (IN_LOCAL ? get_local_id(0) / LANES : job) * (launch.scratch_pitch / 4 * 7);
  SCRATCH float* spare = halved + launch.scratch_pitch;
  SCRATCH float* const small_spare = spare + launch.scratch_pitch / 2;

  // Phase 1: fold, and join the shares of a short profile.
  const uint way_lanes = LANES / launch.ways;
  // Local scratch lasts for one launch, which then has every step.
  if (IN_LOCAL || launch.first_step == 0) {
    fold(samples + series * launch.series_pitch, launch.length, &trial, launch.ways, scratch,
         halved);
  }
  barrier(SCRATCH_FENCE);
  if (launch.first_step == 0 && launch.ways > 1) {
    for (uint bin = lane; bin < trial.bins; bin += LANES) {
      for (uint way = 1; way < launch.ways; ++way)
        halved[bin] += halved[way * way_lanes * VECTOR + bin];
    }
  }
  barrier(SCRATCH_FENCE);

  // Phase 2: climb the ladder, making and thresholding one rung at each step.
  uint step = 0;
  uint rung = 0;
  for (uint halvings = 0; halvings <= launch.most_halvings; ++halvings) {
    SCRATCH float* from = halved;
    for (uint level = 0; launch.most_bins >> (halvings + level) >= 2; ++level, ++step) {
      const uint stride = level == 0 ? 1 : 2;
      uint offset = 1;
      SCRATCH float* to = level % 2 == 1 ? spare : small_spare;
      if (level == 0) {
        offset = halvings == 0 ? 0 : ((trial.bins >> (halvings - 1)) + 1) / 2;
        if (halvings > 0) {
          halved = spare;
          spare = from;
        }
        to = halved;
      }

      const uint bins = trial.bins >> (halvings + level);
      const bool exists = bins >= 2 && halvings <= trial.halvings;
      if (exists && step >= launch.first_step && step < launch.end_step) {
        const float threshold = thresholds[trial.first_rung + rung];
        float best = -INFINITY;
        for (uint bin = lane; bin < bins; bin += LANES) {
          const float value = rung_bin(from, stride, offset, bin);
          if (offset != 0) to[bin] = value;
          best = fmax(best, value);
          if (value < threshold) continue;
          const uint place = atomic_inc(hit_count);
          if (place >= launch.hit_capacity) {
            atomic_min(hit_count, 0x80000000u);  // so that the count cannot wrap round
            continue;
          }
          const DirectHitRecord hit = {
              series,
              trial_index,
              bin,
              launch.range,
              halvings,
              level,
              value,
              rung_bin(from, stride, offset, bin == 0 ? bins - 1 : bin - 1),
              rung_bin(from, stride, offset, bin + 1 == bins ? 0 : bin + 1)};
          hits[place] = hit;
        }
        if (launch.keep_greatest && lane < bins) {
          atomic_max(greatest + trial.first_profile + rung, ordered(best));
        }
      }
      rung += exists;
      from = to;
      barrier(SCRATCH_FENCE);
    }
  }
}
