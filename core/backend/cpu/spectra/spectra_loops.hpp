#pragma once

#include "plan/dedispersion.hpp"

// The inner loops of cleaning and dedispersion, built for each instruction set.
namespace pleat::cpu {

/// Arrays with a value for each channel. PieceSums says what they are.
struct ChannelSums {
  float *count, *pivot, *sum, *squares, *runs, *run_sum, *run_squares;
  float* open_run;  // the sum so far of the run under way
};

/// What Cleaning says of one block, by channel.
struct BlockCleaning {
  const float *means, *gains, *fills;
  const std::uint8_t* flagged;
  bool zero_dm;
};

/// With `has_missing`, kMissingByte becomes NaN.
void widen_bytes(const std::uint8_t* bytes, Count channels, bool has_missing, float* spectrum);

void measure_spectrum(const float* spectrum, Count channels, bool ends_run,
                      const ChannelSums& sums);

/// Cleans the spectrum, spoiling it, and adds it to `sums`.
void add_cleaned(float* spectrum, Count channels, const BlockCleaning& cleaning, float* sums);

/// Rounds sums * scale, and sets the sums to 0.
void quantise_sums(float* sums, Count channels, float scale, std::int16_t* counts);

/// Makes `length` samples of the sum of rows that start at these places.
void sum_rows(std::span<const std::int16_t* const> rows, Count length, std::int32_t* sums);

/// Rounds sums * gain.
void scale_sums(const std::int32_t* sums, Count length, float gain, std::int16_t* counts);

/// Makes `length` samples, each the rounded sum of `factor` of the row's, times `gain`.
void decimate_row(const std::int16_t* row, Count factor, float gain, Count length,
                  std::int16_t* counts);

}  // namespace pleat::cpu
