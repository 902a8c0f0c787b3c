#pragma once

#include <memory>

#include "backend/dedisperser.hpp"
#include "backend/reference/preparation.hpp"

namespace pleat::reference {

std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block);

/// In spectra, by stored channel.
std::vector<Count> dispersion_delays(const SpectraHeader& header, double dm);

/// Spectra as a search sees them.
struct CleanedSpectra {
  const SpectrumSource& source;
  const Cleaning& cleaning;
  Subtraction subtraction;
  Count store_decimation = 1;  // spectra in each of the samples that the subtraction counts
};

/// Sums all channels, each moved earlier by its delay, and `decimation` spectra at a time. The
/// noise keeps a variance of about 1.
Series dedisperse(const CleanedSpectra& spectra, const std::vector<Count>& delays, Count decimation,
                  Count length, double spectral_index = 0);

/// Sub-band by sub-band.
Series sum_subbands(const CleanedSpectra& spectra, const SubbandSums& request);

/// Brute force at full resolution, whatever shortcuts a plan allows.
std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                              Count store_decimation);

}  // namespace pleat::reference
