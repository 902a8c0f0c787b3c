#pragma once

#include <vector>

#include "model/candidate.hpp"

namespace pleat::completeness {

/// What became of one injected pulsar.
struct Outcome {
  double ideal = 0;  // its S/N, less what the other injections added to the noise
  double found = 0;  // the S/N of its candidate; 0 if it had none
  bool is_unflagged = false;
};

/// One kind of pulsar.
struct MapPoint {
  double period = 0;  // seconds
  double ducy = 0;    // full width at half maximum, in turns
  double dm = 0;
  double nulling = 0;  // the share of empty turns
  double guess = 1;    // the share of its ideal S/N that it is expected to keep
  std::vector<Outcome> outcomes;
  double signal = NAN;  // its mean, for an S/N of 1, in standard deviations of a sample's noise

  // The ideal S/N at which so many in a hundred come out unflagged. NaN if that was not reached.
  Measurement snr_50{NAN, NAN};
  Measurement snr_90{NAN, NAN};
};

/// Sets those two from the outcomes, in a search with that threshold. Returns the best estimate of
/// the first, even where none has come out yet.
double estimate(MapPoint& cell, double threshold);

}  // namespace pleat::completeness
