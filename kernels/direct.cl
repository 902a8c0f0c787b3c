// The direct search. A team folds one trial of one series in registers, then makes every halving
// and every coadd level in its scratch, thresholding each bin as it is made. The teams of a group
// take neighbouring trials, which read the same samples at about the same time.
//
// Set by the host (see opencl.direct in docs/configuration.md):
//   LANES, TEAMS  a group is TEAMS teams of LANES work-items; LANES is a power of two
//   VECTOR        neighbouring bins in each load: 1, 2, 4 or 8
//   IN_LOCAL      1 if the scratch is local memory, 0 if it is global

#define HELD 8  // most vectors that a work-item sums at a time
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

typedef struct {
  ulong period;         // samples, with 32 bits of fraction
  ulong first_profile;  // among the profiles of all trials
  uint bins;
  uint rows;
  uint halvings;
  uint first_rung;  // where its thresholds start
} Trial;

typedef struct {
  uint series;
  uint trial;
  uint bin;
  ushort range;
  uchar halvings;
  uchar level;
  float value;
  float before;
  float after;
} Hit;

// Sums `count` vectors, a team's width apart, over every ways-th row. `count` is a constant.
INLINE void fold_vectors(const int count, __global const float* restrict samples,
                         const Trial* trial, uint way, uint ways, uint first_bin,
                         SCRATCH float* profile) {
  Vector sum[HELD];
  UNROLL for (int k = 0; k < count; ++k) sum[k] = 0;
  ulong position = way * trial->period + 0x80000000UL;
  const ulong step = ways * trial->period;
  samples += first_bin;
#pragma unroll 4
  for (uint row = way; row < trial->rows; row += ways, position += step) {
    __global const float* start = samples + (uint)(position >> 32);
    UNROLL for (int k = 0; k < count; ++k) sum[k] += LOAD(start + k * LANES * VECTOR);
  }
  UNROLL for (int k = 0; k < count; ++k) {
    const uint bin = first_bin + k * LANES * VECTOR;
    if (bin < trial->bins) STORE(sum[k], profile + bin);
  }
}

// Reads up to LANES VECTOR samples past the last row.
INLINE void fold(__global const float* restrict samples, const Trial* trial, uint way, uint ways,
                 uint lane, SCRATCH float* profile) {
  for (uint base = 0; base < trial->bins; base += HELD * LANES * VECTOR) {
    const uint bin = base + lane * VECTOR;
    const uint count =
        min((trial->bins - base + LANES * VECTOR - 1) / (LANES * VECTOR), (uint)HELD);
    UNROLL for (int held = 1; held <= HELD; ++held) {
      if (count == held) fold_vectors(held, samples, trial, way, ways, bin, profile);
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

// Runs steps [first_step, end_step) of the longest ladder, step 0 being the fold. Profiles too
// short to occupy a team are folded in several `ways`, each over its share of the rows. A team's
// scratch is 7/4 `pitch` floats. Hits beyond the capacity are still counted, so that the host can
// make room and search again.
__kernel __attribute__((reqd_work_group_size(LANES * TEAMS, 1, 1))) void direct(
    __global const float* restrict samples, ulong samples_size, uint series_count, uint range,
    __global const Trial* restrict trials, uint first_trial, uint trial_count,
    __global const float* restrict thresholds, uint most_bins, uint most_halvings, uint ways,
    uint first_step, uint end_step, SCRATCH float* scratch, ulong pitch, __global uint* hit_count,
    uint hit_capacity, __global Hit* hits, uint keep_greatest, __global uint* greatest) {
  const uint lane = get_local_id(0) % LANES;
  const ulong job = get_global_id(0) / LANES;
  const uint series = job / trial_count;
  const uint trial_index = first_trial + job % trial_count;
  Trial trial = trials[trial_index];
  if (series >= series_count) trial.bins = 0;

  SCRATCH float* halved = scratch + (IN_LOCAL ? get_local_id(0) / LANES : job) * (pitch / 4 * 7);
  SCRATCH float* spare = halved + pitch;
  SCRATCH float* const small_spare = spare + pitch / 2;

  const uint way_lanes = LANES / ways;
  if (first_step == 0) {
    fold(samples + series * samples_size, &trial, lane / way_lanes, ways, lane % way_lanes,
         halved + lane / way_lanes * way_lanes * VECTOR);
  }
  barrier(SCRATCH_FENCE);
  if (first_step == 0 && ways > 1) {
    for (uint bin = lane; bin < trial.bins; bin += LANES) {
      for (uint way = 1; way < ways; ++way) halved[bin] += halved[way * way_lanes * VECTOR + bin];
    }
  }
  barrier(SCRATCH_FENCE);

  uint step = 0;
  uint rung = 0;
  for (uint halvings = 0; halvings <= most_halvings; ++halvings) {
    SCRATCH float* from = halved;
    for (uint level = 0; most_bins >> (halvings + level) >= 2; ++level, ++step) {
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
      if (exists && step >= first_step && step < end_step) {
        const float threshold = thresholds[trial.first_rung + rung];
        float best = -INFINITY;
        for (uint bin = lane; bin < bins; bin += LANES) {
          const float value = rung_bin(from, stride, offset, bin);
          if (offset != 0) to[bin] = value;
          best = fmax(best, value);
          if (value < threshold) continue;
          const uint place = atomic_inc(hit_count);
          if (place >= hit_capacity) {
            atomic_min(hit_count, 0x80000000u);  // so that the count cannot wrap round
            continue;
          }
          const Hit hit = {series,
                           trial_index,
                           bin,
                           range,
                           halvings,
                           level,
                           value,
                           rung_bin(from, stride, offset, bin == 0 ? bins - 1 : bin - 1),
                           rung_bin(from, stride, offset, bin + 1 == bins ? 0 : bin + 1)};
          hits[place] = hit;
        }
        if (keep_greatest && lane < bins) {
          atomic_max(greatest + trial.first_profile + rung, ordered(best));
        }
      }
      rung += exists;
      from = to;
      barrier(SCRATCH_FENCE);
    }
  }
}
