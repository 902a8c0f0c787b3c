#pragma once

#include "candidates/refine/aligned_fold.hpp"

namespace pleat::refine {

struct BandFit {
  Measurement dm;   // beyond the model's. Its error is infinite if one sub-band has all the signal
  double snr = 0;   // under the template, with the sub-bands weighted as the search weights them
  Harmonics pulse;  // the template, summed over the band, in the unit of the data
  bool is_plain = true;  // the template is one Gaussian
};

/// Fits the sub-bands' profiles with a template, under the source's own spectrum. It starts as the
/// model's Gaussian, and if `is_rich` gains further Gaussians and a scattering tail while those are
/// shown. `signals` are by sub-band, as fitted_spectrum() gives them. The DM stays within `dms`.
BandFit fit_band(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                 std::span<const double> weights, std::span<const double> signals,
                 Bounds<double> dms, bool is_rich);

}  // namespace pleat::refine
