// Exact S/N for a list of trials, and from there to peaks. Follows tree.cl.
//
// Set by the host:
//   GROUP           work-items in a group: a power of two, 32 to 128
//   MAX_WIDTHS      most boxcar widths in a range
//   MAX_LEVELS      most levels of the tree above what is stored
//   FLOOR_SEGMENTS  most segments in a range's noise floor
//   FLOOR_SAMPLES   trials in each; a multiple of 4

#define SEEKERS 8  // work-items that share the search for one width's best boxcar

typedef struct {
  uint first_cell;
  uint width_count;
  uint first_sample;
  uint segments;
  float lowest_position;
  float log_span;
  float sigmas;
  ushort widths[MAX_WIDTHS];
  float weights[FLOOR_SEGMENTS][3];
} Range;

// A trial that passes the fixed threshold. Its S/N and best bin for each width are stored apart.
typedef struct {
  uint transform;
  uint shift;
  // The rest is of its best width that passes the noise floor too.
  uint cell;    // 0 if there is no such width
  uint within;  // its position in the cell
  float snr;
  ushort width_index;
  ushort bin;
} Hit;

typedef struct {
  uint series;
  uint transform;
  uint shift;
  ushort width_index;
  ushort bin;
  float snr;
} Peak;

// Sums the levels that are not stored, then replaces the profile by its running sum less its mean.
// That is in fixed point, as floats would blur one bin under a bright, broad pulse. Returns the
// unit.
float make_integrated_profile(__global const Transform* transform, uint shift,
                              __global const float* restrict source, __local uint2* terms,
                              __local float2* sums, __local int* shares, __local int* profile) {
  const uint item = get_local_id(0);
  const uint bins = transform->bins;
  const int levels = transform->levels;
  const Term root = root_term(transform->rows, shift);
  for (uint path = item; path < 1u << levels; path += GROUP) {
    const Term term = descend(root, path, levels);
    if (term.rows == 0) continue;
    terms[term_place(root, term, path, levels)] =
        (uint2)((term.first + term.row) * transform->source_pitch, term.shift % bins);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  source += transform->source;
  const uint count = term_count(root, levels);
  for (uint j = item; j < bins; j += 2 * GROUP) {
    const uint other = min(j + GROUP, bins - 1);
    float2 sum = 0;
#pragma unroll 8
    for (uint t = 0; t < count; ++t) {
      __global const float* row = source + terms[t].x;
      sum += (float2)(row[wrap(j + terms[t].y, bins)], row[wrap(other + terms[t].y, bins)]);
    }
    profile[j] = as_int(sum.x);
    if (j + GROUP < bins) profile[other] = as_int(sum.y);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const uint share = (bins + GROUP - 1) / GROUP;
  const uint begin = min(item * share, bins);
  const uint end = min(begin + share, bins);
  float2 own = 0;  // the sum, and that of the magnitudes
  for (uint j = begin; j < end; ++j)
    own += (float2)(as_float(profile[j]), fabs(as_float(profile[j])));
  sums[item] = own;
  barrier(CLK_LOCAL_MEM_FENCE);

  float2 total = 0;
#pragma unroll 16
  for (uint i = 0; i < GROUP; ++i) total += sums[i];
  const float mean = total.x / bins;
  // With the mean removed, no run of bins sums to more than total.y in magnitude.
  const float unit = fmax(total.y, 1e-20f) * 0x1.1p-31f;
  const float per_unit = 1 / unit;
  int running = 0;
  for (uint j = begin; j < end; ++j) {
    profile[j] = running += convert_int_rte((as_float(profile[j]) - mean) * per_unit);
  }
  shares[item] = running;
  barrier(CLK_LOCAL_MEM_FENCE);

  running = 0;
  for (uint i = 0; i < item; ++i) running += shares[i];
  for (uint j = begin; j < end; ++j) profile[j] += running;
  barrier(CLK_LOCAL_MEM_FENCE);
  return unit;
}

// Scores the trials that the noise floor samples, then the survivors. These go to the periodogram
// if one is wanted, and otherwise to the hits if they pass snr_min. Hits beyond the capacity are
// still counted, so that the host can make room and search again.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void score_trials(
    __global const Transform* restrict transforms, __global const Range* restrict ranges,
    __global const float* restrict workspace, ulong workspace_size, uint width_pitch,
    __global const uint4* restrict floor_trials, uint first_floor_trial, uint floor_trial_count,
    __global float* floor_snrs, ulong floor_size, __global const uint* survivor_counts,
    __global const uint2* survivors, ulong survivors_size, float snr_min, __global uint* hit_counts,
    uint hit_capacity, __global Hit* hits, __global float* hit_snrs, __global ushort* hit_bins,
    uint to_periodogram, __global float* periodogram, __local int* profile) {
  __local uint2 terms[1 << MAX_LEVELS];
  __local float2 sums[GROUP];
  __local int shares[GROUP];
  __local ushort share_bins[GROUP];
  __local float snrs[MAX_WIDTHS];
  __local ushort best_bins[MAX_WIDTHS];
  __local uint hit_place;
  const ulong series = get_group_id(1);
  const uint item = get_local_id(0);
  const uint jobs = floor_trial_count + survivor_counts[series];

  for (uint job = get_group_id(0); job < jobs; job += get_num_groups(0)) {
    const bool for_floor = job < floor_trial_count;
    const uint2 trial = for_floor ? floor_trials[first_floor_trial + job].xy
                                  : survivors[series * survivors_size + job - floor_trial_count];
    __global const Transform* transform = transforms + trial.x;
    __global const Range* range = ranges + transform->range;
    const uint bins = transform->bins;
    const uint width_count = range->width_count;
    const float unit = make_integrated_profile(
        transform, trial.y, workspace + series * workspace_size, terms, sums, shares, profile);
    const int leftover = profile[bins - 1];  // what rounding left of the mean

    for (uint first = 0; first < width_count; first += GROUP / SEEKERS) {
      const uint index = first + item / SEEKERS;
      const uint width = range->widths[min(index, width_count - 1)];
      int best = INT_MIN;
      uint best_bin = 0;
#pragma unroll 4
      for (uint j = index < width_count ? item % SEEKERS : bins; j < bins; j += SEEKERS) {
        const int sum =
            profile[wrap(j + width, bins)] - profile[j] + (j + width < bins ? 0 : leftover);
        best_bin = sum > best ? j : best_bin;
        best = max(best, sum);
      }
      shares[item] = best;
      share_bins[item] = wrap(best_bin + 1, bins);
      barrier(CLK_LOCAL_MEM_FENCE);
      if (item % SEEKERS == 0 && index < width_count) {
        uint winner = item;
        for (uint i = item + 1; i < item + SEEKERS; ++i) {
          if (shares[i] > shares[winner]) winner = i;
        }
        const float variance =
            transform->per_bin * width * (bins - width) / bins - transform->edges;
        snrs[index] = shares[winner] * unit / sqrt(transform->rows * variance);
        best_bins[index] = share_bins[winner];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    // PoCL 3 runs a branch in every work-item if it comes straight after a loop with barriers in
    // it.
    barrier(CLK_LOCAL_MEM_FENCE);
    bool passes = false;
    for (uint index = 0; index < width_count; ++index) passes |= snrs[index] >= snr_min;
    if (item == 0) {
      hit_place =
          passes && !for_floor && !to_periodogram ? atomic_inc(hit_counts + series) : hit_capacity;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint index = item; index < width_count; index += GROUP) {
      if (for_floor) {
        const ulong sample = series * floor_size + floor_trials[first_floor_trial + job].z;
        floor_snrs[sample * width_pitch + index] = snrs[index];
      } else if (to_periodogram) {
        const ulong row = trial.y - transform->first_shift;
        periodogram[transform->first_value + row * width_count + index] = snrs[index];
      } else if (hit_place < hit_capacity) {
        const ulong place = series * hit_capacity + hit_place;
        if (index == 0) {
          hits[place].transform = trial.x;
          hits[place].shift = trial.y;
        }
        hit_snrs[place * width_pitch + index] = snrs[index];
        hit_bins[place * width_pitch + index] = best_bins[index];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

float median_of_three(float a, float b, float c) {
  return clamp(a, fmin(b, c), fmax(b, c));
}

// A group fits the parabola for one width of one range, as core/plan/noise_floor.cpp does.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void fit_floors(
    __global const Range* ranges, uint width_pitch, __global const float* floor_snrs,
    ulong floor_size, __global float4* parabolas) {
  __local float values[FLOOR_SEGMENTS * FLOOR_SAMPLES];
  __local float sorted[FLOOR_SEGMENTS * FLOOR_SAMPLES];
  __local float levels[FLOOR_SEGMENTS];
  const ulong series = get_group_id(1);
  const uint item = get_local_id(0);
  const uint width_index = get_group_id(0) % width_pitch;
  __global const Range* range = ranges + get_group_id(0) / width_pitch;
  const uint segments = width_index < range->width_count ? range->segments : 0;

  for (uint i = item; i < segments * FLOOR_SAMPLES; i += GROUP) {
    const ulong sample = series * floor_size + range->first_sample + i;
    values[i] = floor_snrs[sample * width_pitch + width_index];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint i = item; i < segments * FLOOR_SAMPLES; i += GROUP) {
    const uint first = i - i % FLOOR_SAMPLES;
    const float value = values[i];
    uint rank = 0;
#pragma unroll 16
    for (uint j = first; j < first + FLOOR_SAMPLES; ++j) {
      rank += values[j] < value || (values[j] == value && j < i);
    }
    sorted[first + rank] = value;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < segments) {
    float quartiles[3];
    for (uint q = 0; q < 3; ++q) {
      const uint above = item * FLOOR_SAMPLES + (q + 1) * FLOOR_SAMPLES / 4;
      quartiles[q] = (sorted[above - 1] + sorted[above]) / 2;
    }
    const float spread = (quartiles[2] - quartiles[0]) / 1.349f;
    levels[item] = log(fmax(0.1f, quartiles[1] + range->sigmas * spread));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  float4 parabola = (float4)(segments == 0 ? -INFINITY : 0, 0, 0, 0);
  for (int i = 0; i < (int)segments; ++i) {
    const int inward = i == 0 ? 1 : -1;
    const float next = levels[i + inward];
    const bool at_end = i == 0 || i == (int)segments - 1;
    const float other = at_end ? 1.5f * next - 0.5f * levels[i + 2 * inward] : levels[i + 1];
    const float level = median_of_three(levels[i], next, other);
    parabola.xyz +=
        level * (float3)(range->weights[i][0], range->weights[i][1], range->weights[i][2]);
  }
  if (item == 0) parabolas[series * get_num_groups(0) + get_group_id(0)] = parabola;
}

// Hits become peaks by way of cells, each one peak radius wide in frequency. Hits in one cell
// belong together, and so do two neighbouring cells whose nearest hits are within a radius. Each
// range's cells lie between two that stay empty.
typedef struct {
  uint best;     // ordered like the best S/N; 0 in an empty cell
  uint winner;   // position within the cell of the hit with that S/N
  uint highest;  // position of its highest hit
  uint lowest;   // and of its lowest, with the bits inverted
} Cell;

// In cells above the range's lowest frequency, with 32 bits of fraction.
ulong position_of(__global const Transform* transform, ulong shift) {
  return transform->position - shift * transform->step - (shift * transform->step_fraction >> 32);
}

uint ordered(float snr) {
  return as_uint(fmax(snr, 0.0f) + 0.0f) + 1;
}

#define FOR_EACH_HIT(place)                                                                       \
  for (ulong                                                                                      \
           place = get_group_id(1) * hit_capacity + get_global_id(0),                             \
           end = get_group_id(1) * hit_capacity + min(hit_counts[get_group_id(1)], hit_capacity); \
       place < end; place += get_global_size(0))

// Applies the noise floor, and enters the hits that pass it in their cells.
__kernel void mark_cells(__global const uint* hit_counts, uint hit_capacity, __global Hit* hits,
                         __global Cell* cells, ulong cells_size,
                         __global const Transform* transforms, __global const Range* ranges,
                         uint range_count, uint width_pitch, __global const float4* parabolas,
                         float snr_min, __global const float* hit_snrs,
                         __global const ushort* hit_bins) {
  const ulong series = get_group_id(1);
  FOR_EACH_HIT(place) {
    Hit hit = {hits[place].transform, hits[place].shift, 0, 0, -INFINITY, 0, 0};
    __global const Transform* transform = transforms + hit.transform;
    __global const Range* range = ranges + transform->range;
    const ulong position = position_of(transform, hit.shift);
    const float x = 2 * log1p(position * 0x1p-32f / range->lowest_position) / range->log_span - 1;
    for (uint index = 0; index < range->width_count; ++index) {
      const float4 fit = parabolas[(series * range_count + transform->range) * width_pitch + index];
      const float snr = hit_snrs[place * width_pitch + index];
      if (snr > hit.snr && snr >= fmax(snr_min, exp(fit.x + x * (fit.y + x * fit.z)))) {
        hit.cell = range->first_cell + (position >> 32);
        hit.snr = snr;
        hit.width_index = index;
      }
    }
    hit.within = position;
    hit.bin = hit_bins[place * width_pitch + hit.width_index];
    hits[place] = hit;
    if (hit.cell != 0) {
      __global Cell* cell = cells + series * cells_size + hit.cell;
      atomic_max(&cell->best, ordered(hit.snr));
      atomic_max(&cell->highest, hit.within);
      atomic_max(&cell->lowest, ~hit.within);
    }
  }
}

// Of hits with equal S/N, here and below, the one at the highest frequency wins.
__kernel void elect_hits(__global const uint* hit_counts, uint hit_capacity,
                         __global const Hit* hits, __global Cell* cells, ulong cells_size) {
  FOR_EACH_HIT(place) {
    __global Cell* cell = cells + get_group_id(1) * cells_size + hits[place].cell;
    if (cell->best == ordered(hits[place].snr)) atomic_max(&cell->winner, hits[place].within);
  }
}

bool linked(__global const Cell* below, __global const Cell* above) {
  return below->best != 0 && above->best != 0 && ~above->lowest <= below->highest;
}

bool best_of_chain(__global const Cell* own) {
  for (__global const Cell* cell = own; linked(cell - 1, cell); --cell) {
    if (cell[-1].best > own->best) return false;
  }
  for (__global const Cell* cell = own; linked(cell, cell + 1); ++cell) {
    if (cell[1].best >= own->best) return false;
  }
  return true;
}

// There are never more peaks than cells.
__kernel void emit_peaks(__global const uint* hit_counts, uint hit_capacity,
                         __global const Hit* hits, __global const Cell* cells, ulong cells_size,
                         __global uint* peak_count, __global Peak* peaks) {
  FOR_EACH_HIT(place) {
    const Hit hit = hits[place];
    __global const Cell* cell = cells + get_group_id(1) * cells_size + hit.cell;
    if (cell->best == ordered(hit.snr) && cell->winner == hit.within && best_of_chain(cell)) {
      const Peak peak = {get_group_id(1), hit.transform, hit.shift,
                         hit.width_index, hit.bin,       hit.snr};
      peaks[atomic_inc(peak_count)] = peak;
    }
  }
}
