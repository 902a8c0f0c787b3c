#pragma once

#include <functional>
#include <span>

#include "model/cleaning.hpp"
#include "model/spectra.hpp"

namespace pleat {

/// Where a source's pulses lie in the spectra.
struct PulseWindow {
  std::vector<std::uint8_t> bins;                  // of a turn, from phase 0: 1 under the pulse
  std::function<double(double, double)> turns_at;  // given seconds and MHz

  /// Of a turn.
  [[nodiscard]] double share() const;
};

/// Cells as they are between a source's pulses.
struct OffPulse {
  std::vector<CellStatistics> cells;
  double pulse_share = 0;  // of a turn
};

/// Measures the `channels` of `cells` again, without the samples in the window. Runs go on across
/// the gaps, so that those of a fast pulsar leave some whole.
OffPulse measure_off_pulse(const SpectrumSource& source, Count block, const PulseWindow& window,
                           std::span<const Count> channels, std::vector<CellStatistics> cells,
                           int threads);

}  // namespace pleat
