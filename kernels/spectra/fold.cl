// Folds the coadds of sub-bands. core/backend/subband_folding.hpp says how. `rows` has `coadds` of
// each sub-band.
//
// Set by the host:
//   GROUP       work-items in a group
//   FOLD_UNIT   counts in a standard deviation
//   LOCAL_BINS  a profile with up to so many is first summed in local memory

// The CPU then gives the same trace.
#pragma OPENCL FP_CONTRACT OFF

// A sum has 64 bits in two words, the lower first, as not every device has atomics for so many.
#define ADD_COUNTS(sum, counts)                                 \
  do {                                                          \
    const uint lower = (uint)(counts);                          \
    const uint carry = atomic_add(sum, lower) > ~lower ? 1 : 0; \
    const uint upper = (uint)((ulong)(counts) >> 32) + carry;   \
    if (upper != 0) atomic_add((sum) + 1, upper);               \
  } while (false)

// A group takes one run, and the second index is the sub-band. `cells` are by sub-integration,
// sub-band and bin.
__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void fold_coadds(
    __global const float* restrict rows, uint coadds, __global const PhaseRunRecord* restrict runs,
    uint bin_bits, __global uint* cells) {
  __local uint sums[2 * LOCAL_BINS];
  const PhaseRunRecord run = runs[get_group_id(0)];
  const uint local_bins = 1u << bin_bits <= LOCAL_BINS ? 1u << bin_bits : 0;
  rows += (ulong)get_group_id(1) * coadds + run.first;
  cells += 2 * ((run.subint * get_num_groups(1) + get_group_id(1)) << bin_bits);
  for (uint i = get_local_id(0); i < 2 * local_bins; i += GROUP) sums[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint i = get_local_id(0); i < run.coadds; i += GROUP) {
    const uint bin = (run.phase + i * run.rate) >> (32 - bin_bits);
    const long counts = convert_long_rte(rows[i] * FOLD_UNIT);
    if (local_bins > 0) {
      ADD_COUNTS(sums + 2 * bin, counts);
    } else {
      ADD_COUNTS(cells + 2 * bin, counts);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  for (uint bin = get_local_id(0); bin < local_bins; bin += GROUP) {
    const ulong counts = upsample(sums[2 * bin + 1], sums[2 * bin]);
    ADD_COUNTS(cells + 2 * bin, counts);
  }
}

__kernel void trace_coadds(__global const float* restrict rows, uint coadds,
                           __global const float* restrict weights, uint subbands,
                           __global float* restrict trace) {
  if (get_global_id(0) >= coadds) return;
  float sum = 0;
  for (uint f = 0; f < subbands; ++f)
    sum += weights[f] * rows[(ulong)f * coadds + get_global_id(0)];
  trace[get_global_id(0)] = sum;
}
