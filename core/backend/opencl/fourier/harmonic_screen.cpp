#include "backend/opencl/fourier/harmonic_screen.hpp"

#include <fmt/ranges.h>

#include <Eigen/Core>
#include <complex>
#include <numbers>

#include "backend/fourier_peaks.hpp"
#include "backend/opencl/fourier/fourier_search.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kHeldPoints = 32;  // by a work-item

Count items_for_trial(Count bins) {
  return ceil_div(bins / 2, kHeldPoints);
}

Count tile_bytes(Count group) {
  return bytes_of<cl_float2>(kHeldPoints * (group + 8));
}

/// The usual group is made smaller if the device has too little local memory for it.
Count screen_group(const FourierKernelSettings& settings, const DeviceInfo& device) {
  Count group = settings.group;
  while (settings.group == FourierKernelSettings().group && tile_bytes(group) > device.local_bytes)
    group /= 2;
  require_group_fits(device, group, tile_bytes(group), "opencl.fourier.group");
  return group;
}

uint word_of(double value, Precision precision) {
  if (precision == Precision::single) return std::bit_cast<uint>(static_cast<float>(value));
  return 0x10001U * Eigen::numext::bit_cast<ushort>(Eigen::half(static_cast<float>(value)));
}

std::string word_text(double value, Precision precision) {
  return precision == Precision::half ? fmt::format("{:#x}u", word_of(value, precision))
                                      : fmt::format("{:.9e}f", value);
}

std::complex<double> root_of_unity(Count power, Count order) {
  return std::polar(1.0,
                    2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

std::vector<uint> terms_of(const FourierTrials& trials, int level, Precision precision) {
  const Count points = trials.bins_at(level) / 2;
  const std::vector<double> weights = trials.weights_at(level);
  std::vector<uint> terms;
  const auto add = [&](std::complex<double> pair) {
    terms.insert(terms.end(), {word_of(pair.real(), precision), word_of(pair.imag(), precision)});
  };
  const auto add_harmonic = [&](Count k) {
    add({weights[k] / 2, weights[points - k] / 2});
    add(root_of_unity(k + points / 2, 2 * points));
  };
  const Count items = items_for_trial(2 * points);
  for (Count k = 1; items == 1 && k <= points / 2; ++k) add_harmonic(k);
  for (Count item = 0, residues = 2 * items; items > 1 && item < items; ++item) {
    for (Count j = 0; j < 16; ++j)
      add_harmonic(residues * j + (item > 0 ? item : j < 8 ? residues : items - 8 * residues));
    for (Count n = 0; n < 16; ++n) {
      add(root_of_unity(item * n, points));
      add(root_of_unity((item > 0 ? residues - item : items) * n, points));
    }
  }
  return terms;
}

}  // namespace

HarmonicScreen::HarmonicScreen(const Resources& resources, const FourierLayout& layout)
    : dispatcher_(resources.dispatcher),
      precision_(fourier_precision(resources.plan, resources.device.info())),
      group_(screen_group(resources.plan.machine.opencl.fourier, resources.device.info())) {
  std::vector<uint> sampled;
  for (std::size_t index = 0; index < resources.plan.ranges.size(); ++index) {
    const RangePlan& range = resources.plan.ranges[index];
    const FourierTrials& trials = range.fourier;
    const std::vector<Count> first = first_trials(trials);
    for (int level = 0; level < trials.levels(); ++level) {
      const ScreenLaunch launch{.oversampling = trials.ruler().oversampling,
                                .word_pitch = u64(layout.reach),
                                .cell_pitch = u64(layout.cells()),
                                .sample_pitch = u64(layout.first_values.back()),
                                .kept_pitch = u64(layout.first_kept.back()),
                                .first_kept = u64(layout.first_kept[index] + first[level]),
                                .cell_origin = layout.first_cells[index] - trials.cells().begin,
                                .shift = u32(trials.ruler().shift),
                                .level = u32(level),
                                .levels = u32(trials.levels()),
                                .cell_bits = u32(ceil_log2(trials.bins) - level - 2),
                                .first_trial = u32(trials.trials_at(level).begin),
                                .trials = u32(trials.trials_at(level).size()),
                                .first_sample = u32(std::ssize(sampled)),
                                .samples = u32(std::ssize(range.floor.trials)),
                                .first_value = u32(layout.first_values[index]),
                                .limit = static_cast<float>(kScreenShare * trials.snr_min)};
      levels_.push_back({launch, trials.bins_at(level),
                         resources.device.table(terms_of(trials, level, precision_))});
      if (!kernels_.contains(trials.bins_at(level))) build(resources, trials.bins_at(level));
    }
    for (const Count row : range.floor.trials) sampled.push_back(u32(trials.trial_at(0, row)));
  }
  sampled_trials_ = resources.device.table(sampled);
}

Count HarmonicScreen::table_bytes(const Plan& plan) {
  Count words = 0;
  for (const RangePlan& range : plan.ranges)
    words += 8 * range.fourier.bins + std::ssize(range.floor.trials);
  return bytes_of<uint>(words);
}

void HarmonicScreen::build(const Resources& resources, Count bins) {
  ProgramSpec spec = fourier_program({"fourier/trials.cl", "fourier/screen.cl"}, resources.plan,
                                     resources.device.info());
  std::array<std::string, 9> cosines;
  for (Count i = 0; i < std::ssize(cosines); ++i)
    cosines[i] = word_text(root_of_unity(i, 32).real(), precision_);
  spec.define("GROUP", group_).define("BIN_BITS", ceil_log2(bins));
  spec.define("COSINES", fmt::format("{}", fmt::join(cosines, ", ")));
  spec.define("TWO", word_text(2, precision_));
  if (const auto registers = resources.plan.machine.opencl.fourier.registers)
    spec.options = fmt::format("-cl-nv-maxrregcount={}", *registers);
  resources.device.build(kernels_[bins], spec, "screen_harmonics", group_);
}

void HarmonicScreen::run(const Batch& batch, const Buffer<float>& words,
                         const ScreenOutputs& outputs) {
  for (auto& [launch, bins, terms] : levels_) {
    launch.series = u32(batch.series);
    const Count items = (Count{launch.trials} + launch.samples) * items_for_trial(bins);
    dispatcher_.run(kernels_.at(bins), {ceil_div(items, group_), group_, batch.planes()}, launch,
                    words, terms, sampled_trials_, outputs.cells, outputs.samples, outputs.kept);
  }
}

}  // namespace pleat::opencl
