#include "backend/opencl/fourier/fourier_layout.hpp"

#include "backend/fourier_peaks.hpp"
#include "backend/opencl/fourier/fourier_search.hpp"

namespace pleat::opencl {
namespace {

/// In half precision the screen then takes an S/N of 1.5e5 in each harmonic, and the rounding of
/// noise is still that of normal numbers, or nearly.
constexpr double kHalfGain = 0x1p-8;
constexpr double kHalfLimit = 600;

bool uses_half_instructions(const DeviceInfo& device) {
  return has_half_instructions(Instructions::ptx, device);
}

}  // namespace

FourierLayout::FourierLayout(const Plan& plan, const Usage& usage) : reach(spectrum_reach(plan)) {
  for (const RangePlan& range : plan.ranges) {
    const FourierTrials& trials = range.fourier;
    first_cells.push_back(first_cells.back() + trials.cells().size());
    first_values.push_back(first_values.back() + std::ssize(range.floor.trials) * trials.levels());
    first_kept.push_back(first_kept.back() +
                         (usage.periodograms || usage.envelopes ? first_trials(trials).back() : 0));
  }
}

Precision fourier_precision(const Plan& plan, const DeviceInfo& device) {
  const FourierKernelSettings& settings = plan.machine.opencl.fourier;
  if (device.nvidia_generation == 0 && settings.registers) {
    throw LimitError("opencl.fourier.registers is for NVIDIA GPUs, not {}", device.name);
  }
  return settings.precision.value_or(uses_half_instructions(device) ? Precision::half
                                                                    : Precision::single);
}

ProgramSpec fourier_program(std::vector<std::string> files, const Plan& plan,
                            const DeviceInfo& device) {
  const Precision precision = fourier_precision(plan, device);
  const bool is_half = precision == Precision::half;
  ProgramSpec spec = word_program(std::move(files), precision, uses_half_instructions(device));
  return spec.define("POSITION_BITS", kPositionBits)
      .define("WORD_GAIN", fmt::format("{:e}f", is_half ? kHalfGain : 1))
      .define("WORD_LIMIT", fmt::format("{:e}f", is_half ? kHalfLimit : 1e30));
}

}  // namespace pleat::opencl
