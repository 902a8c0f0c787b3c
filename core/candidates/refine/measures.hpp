#pragma once

#include "candidates/refine/aligned_fold.hpp"
#include "model/candidate.hpp"

namespace pleat::refine {

struct MeasuredPulse {
  PulseMeasures measures;
  /// The template over the band, without the blur of samples and bins. Its peak is 1, in the
  /// middle.
  std::vector<double> standard;
  Harmonics seen;   // likewise, but as the fold has it
  double peak = 0;  // turns, as in a Match
};

/// Fits the template again, now under a power law and any scintillation that is shown, since a
/// wrong spectrum would pass for a wrong tail. `plane` is by sub-band, and `sefd` in Jy.
MeasuredPulse measure_pulse(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                            std::span<const double> weights, Bounds<double> dms,
                            std::optional<double> sefd);

}  // namespace pleat::refine
