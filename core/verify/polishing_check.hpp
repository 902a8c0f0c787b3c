#pragma once

#include "verify/validation.hpp"

namespace pleat {

/// What the reference has of one Fourier range.
struct ExpectedSpectrum {
  const reference::Amplitudes& amplitudes;
  const Periodogram& screened;
  double skew = 0;
};

/// Each peak must have the S/N of its own point, and none may be missing. Where rounding could have
/// changed a choice of the screen's or of the climb's, any outcome of it will do.
void compare_polished_peaks(const Plan& plan, Count range, const ExpectedSpectrum& expected,
                            const SeriesResult& found, int threads, Validation& validation);

}  // namespace pleat
