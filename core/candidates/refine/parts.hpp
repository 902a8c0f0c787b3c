#pragma once

#include <cmath>
#include <span>

#include "model/candidate.hpp"

namespace pleat::refine {

/// The best sub-integrations, which snr_other_times leaves out.
constexpr Count kLonePulses = 2;

/// One sub-integration or sub-band of a fold, under the fitted template.
struct Part {
  double signal = 0;  // its term in the fold's S/N
  double share = 0;   // of the noise power

  [[nodiscard]] double snr() const { return share > 0 ? signal / std::sqrt(share) : 0; }
};

/// Sets the S/N of each sub-integration, and what is left without the best of them or of the
/// sub-bands.
void weigh_parts(std::span<const Part> subints, std::span<const Part> subbands,
                 Refinement& refined);

}  // namespace pleat::refine
