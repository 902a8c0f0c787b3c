#pragma once

#include <map>

#include "verify/validation.hpp"

namespace pleat {

/// The reference's boxcars in one series, at a threshold low enough for noise to give many hits.
class LadderOracle {
 public:
  /// Adds pulses of several widths to the samples.
  LadderOracle(const Shape& shape, double widest, std::vector<float> samples,
               const SampleScale& scale);

  /// Each run must have its best boxcar, with the right S/N, and no other run may have one.
  void validate(Backend& backend, const MachineSettings& variant, Validation& validation) const;

 private:
  struct Expected {
    Count run = 0;
    float snr = 0;
  };

  LadderJob job_;
  std::vector<float> samples_;
  SampleScale scale_;
  std::map<std::pair<Count, Count>, Expected> boxcars_;  // that nearly pass, by their ends
  std::map<Count, float> best_;                          // of those, by run
};

}  // namespace pleat
