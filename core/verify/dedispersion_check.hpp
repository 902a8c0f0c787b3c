#pragma once

#include "residual/spectra_store.hpp"
#include "verify/subtraction_check.hpp"
#include "verify/validation.hpp"

namespace pleat {

/// The reference's statistics, and its series for a few DMs of each group.
class SpectraOracle {
 public:
  /// The observation must be channelised. Its cleaning is decided here, from the reference's
  /// statistics.
  SpectraOracle(Observation observation, int threads);

  /// The reference's series for the middle one of those DMs.
  [[nodiscard]] std::vector<float> middle_series(Count group) const;

  /// Compares which samples are lost, the statistics of every cell, and every sample of those
  /// series. Compares a subtraction too.
  void validate(Backend& backend, const MachineSettings& variant, Validation& validation) const;

 private:
  struct Expected {
    std::vector<Count> dms;
    std::vector<reference::Series> series;
  };
  void compare_delays(const DedispersionPlan& plan, Count dm, Validation& validation) const;
  void compare_lost(Validation& validation) const;
  void compare_cells(std::span<const CellStatistics> found, Validation& validation) const;

  Observation observation_;
  int threads_;
  std::shared_ptr<const SpectrumSource> spectra_;  // as the cleaning reads them
  std::vector<CellStatistics> cells_;
  Cleaning cleaning_;
  std::vector<Expected> expected_;  // by group
  std::optional<SubtractionOracle> subtraction_;
};

}  // namespace pleat
