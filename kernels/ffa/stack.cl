// Adds one series' evidence to rows of a stack's grid. The second index is the row.
// core/backend/evidence.hpp describes the map.

__kernel void add_evidence(__global const float* restrict envelopes, ulong first_trial,
                           __global const int* restrict trials, __global const int* restrict shifts,
                           float log_chances, __global float* restrict grid, ulong columns,
                           ulong first_row) {
  const ulong column = get_global_id(0);
  if (column >= columns) return;
  const int trial = trials[column + shifts[get_global_id(1)]];
  if (trial < 0) return;
  const float snr = envelopes[first_trial + trial];
  const float log_expected = log_chances - snr * snr / 2;
  const float log_chance = log_expected < -10 ? log_expected : log(-expm1(-exp(log_expected)));
  grid[(first_row + get_global_id(1)) * columns + column] +=
      rint(-1024 * log_chance) * (1.0f / 1024);
}
