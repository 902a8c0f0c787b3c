#pragma once

#include "candidates/refine/aligned_fold.hpp"
#include "model/candidate.hpp"

namespace pleat::refine {

/// What a fit leaves for measuring its pulse. That takes long for a bright one, so it waits until
/// the candidate has proved to be a source.
class KeptFold {
 public:
  struct Sums {
    Plane by_frequency;
    Harmonics total;  // of the plane by time
    PulseModel model;
    std::vector<double> weights;
    Bounds<double> dms;  // as in a BandSetup
    double lag = 0;      // as reference_of() takes it
  };

  KeptFold(const AlignedFold& fold, Sums sums);
  KeptFold(const KeptFold&) = delete;
  KeptFold& operator=(const KeptFold&) = delete;

  /// Sets the measures, and the profile, model and reference that follow from their template.
  /// Returns that as a standard. `sefd` is in Jy.
  std::vector<double> measure(Refinement& refined, std::optional<double> sefd) const;

 private:
  Cube outline_;
  AlignedFold fold_;
  Sums sums_;
};

}  // namespace pleat::refine
