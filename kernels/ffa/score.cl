// Exact S/N for a list of trials. Follows word.cl and tree.cl, and is followed by floor.cl and
// peaks.cl.
//
// Set by the host:
//   GROUP       work-items in a group: a power of two, 32 to 128
//   MAX_LEVELS  most levels of the tree above what is stored

#define SEEKERS 8  // work-items that share the search for one width's best boxcar

// Sums the levels that are not stored, then replaces the profile by its running sum less its mean.
// That is in fixed point, as floats would blur one bin under a bright, broad pulse. Returns the
// unit.
float make_integrated_profile(__global const TransformRecord* transform, uint shift,
                              __global const Word* restrict source, uint series,
                              __local uint2* terms, __local float2* sums, __local int* shares,
                              __local int* profile) {
  const uint item = get_local_id(0);
  const uint bins = transform->bins;
  const int levels = transform->levels;

  // Phase 1: list the stored rows, and sum them.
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
      __global const Word* row = source + terms[t].x;
      sum += (float2)(value_of(row, wrap(j + terms[t].y, bins), series),
                      value_of(row, wrap(other + terms[t].y, bins), series));
    }
    profile[j] = as_int(sum.x);
    if (j + GROUP < bins) profile[other] = as_int(sum.y);
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  // Phase 2: find the mean and the unit.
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
  // Phase 3: the running sum, within shares and then across them.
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
  return HALF ? unit / transform->half_gain : unit;
}

// Scores the trials that the noise floor samples, then the survivors. These go to the periodogram
// or the envelope if one is wanted, and otherwise to the hits if they pass snr_min. Hits beyond the
// capacity are still counted, so that the host can make room and search again.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void score_trials(
    __global const TransformRecord* restrict transforms,
    __global const RangeRecord* restrict ranges, __global const Word* restrict workspace,
    __global const Unfit* restrict unfit, Pitches pitches,
    __global const FloorTrialRecord* restrict floor_trials, uint first_floor_trial,
    uint floor_trial_count, __global float* floor_snrs, __global const uint* survivor_counts,
    __global const TrialRecord* survivors, float snr_min, __global uint* hit_counts,
    __global HitRecord* hits, __global float* hit_snrs, __global ushort* hit_bins,
    uint to_periodogram, __global float* periodogram, __global float* envelopes, uint first_series,
    __local int* profile) {
  __local uint2 terms[1 << MAX_LEVELS];
  __local float2 sums[GROUP];
  __local int shares[GROUP];
  __local ushort share_bins[GROUP];
  __local float snrs[kMostWidths];
  __local ushort best_bins[kMostWidths];
  __local uint hit_place;
  const ulong series = get_group_id(1);
  const uint item = get_local_id(0);
  const ulong plane = series / SERIES_PER_WORD;
  const bool is_unfit =
      HALF && ((unfit[plane].by_samples | unfit[plane].by_sums) >> series % 2 & 1);
  const uint jobs = is_unfit ? 0 : floor_trial_count + survivor_counts[series];

  for (uint job = get_group_id(0); job < jobs; job += get_num_groups(0)) {
    const bool for_floor = job < floor_trial_count;
    const TrialRecord trial = for_floor
                                  ? floor_trials[first_floor_trial + job].trial
                                  : survivors[series * pitches.survivors + job - floor_trial_count];
    __global const TransformRecord* transform = transforms + trial.transform;
    __global const RangeRecord* range = ranges + transform->range;
    const uint bins = transform->bins;
    const uint width_count = range->width_count;

    // Phase 1: the profile.
    const float unit =
        make_integrated_profile(transform, trial.shift, workspace + plane * pitches.workspace,
                                series, terms, sums, shares, profile);
    // Phase 2: the best boxcar of each width.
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

    // Phase 3: store its S/N values, if they are wanted.
    float highest = -INFINITY;
    for (uint index = 0; index < width_count; ++index) highest = fmax(highest, snrs[index]);
    if (item == 0) {
      const bool is_kept = !for_floor && !to_periodogram;
      hit_place = is_kept && pitches.envelope == 0 && highest >= snr_min
                      ? atomic_inc(hit_counts + series)
                      : pitches.hits;
      if (is_kept && pitches.envelope != 0) {
        envelopes[(first_series + series) * pitches.envelope + transform->first_trial +
                  trial.shift - transform->first_shift] = highest;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint index = item; index < width_count; index += GROUP) {
      if (for_floor) {
        const ulong sample =
            series * pitches.floor_samples + floor_trials[first_floor_trial + job].sample;
        floor_snrs[sample * pitches.widths + index] = snrs[index];
      } else if (to_periodogram) {
        const ulong row = trial.shift - transform->first_shift;
        periodogram[transform->first_value + row * width_count + index] = snrs[index];
      } else if (hit_place < pitches.hits) {
        const ulong place = series * pitches.hits + hit_place;
        if (index == 0) hits[place].trial = trial;
        hit_snrs[place * pitches.widths + index] = snrs[index];
        hit_bins[place * pitches.widths + index] = best_bins[index];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
