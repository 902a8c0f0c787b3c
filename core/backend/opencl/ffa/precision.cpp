#include "backend/opencl/ffa/precision.hpp"

#include <algorithm>
#include <cmath>

namespace pleat::opencl {
namespace {

/// With more rows, a stage's samples would be scaled down to where half precision has fewer digits.
constexpr Count kMostHalfRows = Count{1} << 22;
/// The standard deviation of white noise in a stage's deepest profile. Under kHalfLimitSigmas, 256
/// rows and a run of 257 bins then stay below 65504.
constexpr double kProfileSigma = 0.5;

}  // namespace

bool has_half_instructions(Instructions instructions, const DeviceInfo& device) {
  return instructions != Instructions::portable && device.nvidia_generation >= 8;
}

Precision first_precision(const Plan& plan, const DeviceInfo& device) {
  const FfaKernelSettings& settings = plan.machine.opencl.ffa;
  const auto is_shallow = [](const RangePlan& range) {
    return range.ffa.count == 0 || range.ffa.transforms.front().rows <= kMostHalfRows;
  };
  if (plan.is_direct() || !std::ranges::all_of(plan.ranges, is_shallow)) return Precision::single;
  return settings.precision.value_or(
      has_half_instructions(settings.instructions, device) ? Precision::half : Precision::single);
}

double half_gain(const Stage& stage, Count fewest_bins) {
  const Count rows = stage.samples / fewest_bins;
  return kProfileSigma / std::sqrt(stage.factor * static_cast<double>(rows));
}

double screen_margin(Precision precision, double snr_min, Count terms, Count run, Count widest) {
  // This much is far more than single precision can cost a sum that is near the threshold.
  const double margin = 0.02 + 1e-3 * snr_min;
  if (precision == Precision::single) return margin;

  // Each rounding is spread evenly within kHalfRounding of its sum, so that errors add in
  // quadrature. The margin is four standard deviations for sums as large as they may be, and
  // hundreds for noise.
  const double of_rows = kHalfLimitSigmas * std::sqrt(5.0 / 6 * static_cast<double>(terms));
  const double of_sweep =
      snr_min * std::sqrt(static_cast<double>(widest) / static_cast<double>(3 * run));
  const double of_runs =
      2 * snr_min * static_cast<double>(run);  // at worst, at a boxcar's two ends
  return margin + kHalfRounding * (4 * (of_rows + of_sweep) + of_runs);
}

}  // namespace pleat::opencl
