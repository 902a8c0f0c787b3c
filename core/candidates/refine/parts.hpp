#pragma once

#include <span>

#include "model/candidate.hpp"

namespace pleat::refine {

/// One sub-integration, sub-band or harmonic of a fold, under the fitted template.
struct Part {
  double signal = 0;  // its term in the fold's S/N
  double share = 0;   // of the noise power

  [[nodiscard]] double snr() const { return share > 0 ? signal / std::sqrt(share) : 0; }
  Part operator+(const Part& other) const { return {signal + other.signal, share + other.share}; }
};

/// Sets the S/N of each sub-integration, what is left without the best of them or of the
/// sub-bands, and whether the spectrum is a transmitter's.
void weigh_parts(std::span<const Part> subints, std::span<const Part> subbands,
                 Refinement& refined);

/// The signal that each sub-band is expected to have. The band is cut into as many level blocks as
/// are shown, and those that show no signal get none.
std::vector<double> fitted_spectrum(std::span<const Part> subbands);

/// How many evenly spaced pulses a profile may have. `harmonics` start at the first.
Count pulses_in_profile(std::span<const Part> harmonics);

}  // namespace pleat::refine
