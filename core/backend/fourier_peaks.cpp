#include "backend/fourier_peaks.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "backend/host_peaks.hpp"

namespace pleat {
namespace {

/// Widths grow by a quarter of their power of two.
Count width_step(Count width) {
  return std::max<Count>(2, static_cast<Count>(std::bit_floor<std::uint64_t>(width)) / 4);
}

}  // namespace

ScreenCells::ScreenCells(const FourierTrials& trials)
    : trials_(&trials), entries_(trials.cells().size()) {}

std::uint32_t ScreenCells::entry(float snr, int level, Count within) {
  return (std::bit_cast<std::uint32_t>(snr) << 1 & ~0xfffU) |
         static_cast<std::uint32_t>(level << 8) | static_cast<std::uint32_t>(within);
}

Count ScreenCells::cell_of(int level, Count trial) const {
  return FourierTrials::step_of(level, trial) / trials_->bins - trials_->cells().begin;
}

void ScreenCells::clear() {
  std::ranges::fill(entries_, 0);
}

void ScreenCells::enter(int level, Count trial, float snr) {
  const std::uint32_t own = entry(snr, level, trial % (trials_->bins >> (level + 2)));
  const std::atomic_ref cell(entries_[cell_of(level, trial)]);
  for (std::uint32_t held = cell.load(); held < own && !cell.compare_exchange_weak(held, own);) {
  }
}

// Of equals, the one at the lower frequency wins.
bool ScreenCells::is_best(Count cell, Count direction) const {
  const std::uint32_t chained = entry(static_cast<float>(trials_->snr_min));
  for (Count apart = 1; apart <= kLongestChain; ++apart) {
    const std::uint32_t other = entries_[cell + direction * apart];
    if (other > entries_[cell] || (other == entries_[cell] && direction < 0)) return false;
    if (other <= chained) break;
  }
  return true;
}

std::vector<Nominee> ScreenCells::nominees() const {
  std::vector<Nominee> all;
  for (Count cell = 0; cell < std::ssize(entries_); ++cell) {
    if (entries_[cell] == 0 || !is_best(cell, -1) || !is_best(cell, 1)) continue;
    const auto level = static_cast<int>(entries_[cell] >> 8 & 15);
    all.push_back({level, (trials_->cells().begin + cell) * (trials_->bins >> (level + 2)) +
                              (entries_[cell] & 255)});
  }
  return all;
}

// Neighbours are under half the template's standard deviation apart in phase, and under a whole one
// in drift, which leaves 0.5% of the S/N on average.
Stencil::Stencil(const FourierTrials& trials, const FourierPoint& point, int halvings) {
  const auto [step, centre, width] = point;
  const Count bins = trials.lattice_bins();
  stride = static_cast<Count>(
      std::bit_floor<std::uint64_t>(std::max<Count>(1, width / kNarrowestWidth >> halvings)));
  steps = {step, std::max(step - stride, trials.steps().min),
           std::min(step + stride, trials.steps().max)};
  centres = {centre, (centre - stride) & (bins - 1), (centre + stride) & (bins - 1)};
  widths = {width, std::max(width - width_step(width - 1), kNarrowestWidth),
            std::min(width + width_step(width), bins / 2)};
}

Count polished_harmonics(const FourierTrials& trials, Count step, Count width) {
  const auto end = static_cast<std::uint64_t>(trials.spectrum.size / 2 - kTaps / 2) << 32;
  return std::min(trials.lattice_bins() / width,
                  static_cast<Count>((end - 1) / trials.position(step)));
}

Polished climb(const FourierTrials& trials, const FourierPoint& start,
               const std::function<StencilSnrs(const Stencil&)>& score) {
  Polished result{start};
  for (int round = 0, halvings = 0; round < kMostClimbs; ++round) {
    const Stencil stencil(trials, result.point, halvings);
    const StencilSnrs snrs = score(stencil);
    const std::size_t best = std::ranges::max_element(snrs) - snrs.begin();
    if (round == 0) result.first_snr = snrs[0];
    result.point = stencil.at(best);
    result.snr = snrs[best];
    for (std::size_t other = 0; other < snrs.size(); ++other) {
      if (stencil.at(other) != result.point)
        result.margin = std::min(result.margin, result.snr - snrs[other]);
    }
    if (best > 0) continue;
    const Count strides = result.point.width / stencil.stride;
    const double excess = result.snr - static_cast<double>(strides);
    result.margin = std::min(result.margin, std::abs(excess));
    if (stencil.stride == 1 || excess <= 0) break;
    ++halvings;
  }
  return result;
}

std::vector<Peak> fourier_peaks(const Plan& plan, Count range, std::vector<Peak> polished,
                                std::span<const float> floor_samples, double skew) {
  const RangePlan& part = plan.ranges[range];
  std::erase_if(polished, [&](const Peak& peak) { return peak.snr < part.fourier.snr_min; });
  if (polished.empty()) return {};
  const NoiseFloor floor(part.floor, floor_samples, part.fourier.levels(),
                         plan.least_snrs(range, skew));
  std::erase_if(polished, [&](const Peak& peak) {
    return peak.snr < floor.at(1 / peak.period, part.fourier.level_of(peak.width));
  });
  return group_hits(std::move(polished), plan.peak_radius());
}

Count spectrum_reach(const Plan& plan) {
  Count reach = 0;
  for (const RangePlan& range : plan.ranges) reach = std::max(reach, range.fourier.reach());
  return reach;
}

std::vector<Count> first_trials(const FourierTrials& trials) {
  std::vector<Count> first{0};
  for (int level = 0; level < trials.levels(); ++level)
    first.push_back(first.back() + trials.trials_at(level).size());
  return first;
}

Periodogram fourier_periodogram(const FourierTrials& trials, std::span<const float> by_level) {
  const std::vector<Count> first = first_trials(trials);
  Periodogram snrs(trials.rows() * trials.levels());
  for (int level = 0; level < trials.levels(); ++level) {
    const Count offset = first[level] - trials.trials_at(level).begin;
    for (Count row = 0; row < trials.rows(); ++row)
      snrs[row * trials.levels() + level] = by_level[offset + trials.trial_at(level, row)];
  }
  return snrs;
}

}  // namespace pleat
