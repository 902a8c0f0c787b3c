#pragma once

#include "backend/opencl/devices.hpp"
#include "plan/plan.hpp"

namespace pleat::opencl {

// When the tree's sums are kept in half precision, and what that costs.
// docs/developers/precision.md derives it.

/// The most that half precision rounds a value by, as a share of it.
constexpr double kHalfRounding = 0x1p-11;
/// A series is searched in single precision if a sample, or a sum that is stored, is over this many
/// standard deviations of white noise.
constexpr double kHalfLimitSigmas = 12;

/// The precision that each series is first tried in.
Precision first_precision(const Plan& plan, const DeviceInfo& device);

/// Whether the settings and the device allow instructions that work on both halves of a word.
bool has_half_instructions(Instructions instructions, const DeviceInfo& device);

constexpr Count series_per_word(Precision precision) {
  return precision == Precision::half ? 2 : 1;
}

/// Scales a stage's samples so that no sum overflows, and no sample is so small as to lose digits.
double half_gain(const Stage& stage, Count fewest_bins);

/// The S/N by which the screen lowers its threshold, so that rounding cannot hide a hit. It sums
/// `terms` stored rows, and sweeps runs of `run` bins for boxcars of up to `widest`.
double screen_margin(Precision precision, double snr_min, Count terms, Count run, Count widest);

}  // namespace pleat::opencl
