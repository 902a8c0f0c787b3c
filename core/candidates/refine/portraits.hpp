#pragma once

#include "candidates/refine/aligned_fold.hpp"
#include "model/candidate.hpp"

namespace pleat::refine {

/// Draws a fit's profiles as Refinement stores them: in units of their noise, and with as many bins
/// as the S/N supports.
class Portraits {
 public:
  /// Keeps references.
  Portraits(const AlignedFold& fold, const PulseModel& model, std::span<const double> weights);

  /// Sets the profile and the model.
  void draw_profile(Harmonics profile, const Harmonics& pulse, Refinement& result);
  /// Joins neighbouring rows if there are more than `most_rows`.
  std::vector<float> draw(const Plane& plane, Count most_rows);

 private:
  std::vector<float> to_bins(Harmonics profile, double noise_share);

  const AlignedFold* fold_;
  std::span<const double> weights_;
  Count bins_ = 0;
  Harmonics response_;  // averages over one stored bin
};

/// The boxcar with the best S/N in the sum of the plane's rows.
Peak best_boxcar(AlignedFold& fold, const Plane& plane, std::span<const double> weights);

}  // namespace pleat::refine
