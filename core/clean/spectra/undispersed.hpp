#pragma once

#include "clean/spectra/row_set.hpp"
#include "plan/store_layout.hpp"

// Interference that reaches all channels at once. docs/developers/subtraction.md has the method.
namespace pleat {

/// Whether there are enough channels and spectra to tell it from noise.
bool can_suppress(const SpectraHeader& header);

/// The coarse copy of the store that it is measured in. A rough one has a quarter as many coadds at
/// most.
SubbandSums preview_of(const StoreLayout& layout, bool is_rough);

/// Host bytes, for a store of that many rows and samples.
Count suppression_bytes(Count rows, Count samples, Count modes);

struct Suppression {
  Components interference;       // the flat shape's, and one for each mode
  std::vector<Interval> blanks;  // samples of the store that are still not noise without those
  double best_pulse = 0;         // the S/N of the brightest that was left in for its sweep
};

struct SuppressionLimits {
  Count modes = 0;
  Count block = 0;  // samples of the store that may be blanked for their variance; 0 for no blanks
  double most_dm = 0;             // up to which single pulses are no interference
  Count margin = 0;               // samples at each end, in which none is
  std::vector<Interval> sending;  // samples in which a narrowband transmitter has its pulses
};

Suppression suppress_undispersed(RowSet preview, const SubbandSums& shape,
                                 const StoreLayout& layout, const SuppressionLimits& limits,
                                 int threads);

}  // namespace pleat
