#pragma once

#include <cmath>
#include <vector>

#include "base/numbers.hpp"

// What a fold gives to timing programs and to classifiers.
namespace pleat {

/// The time at which a template's peak arrived.
struct Toa {
  double time = NAN;     // seconds after the first sample starts
  double frequency = 0;  // MHz; 0 stands for infinite, as it does in timing programs
  double error = 0;      // seconds
  double snr = 0;
  bool is_shown = false;  // else it may be that of a peak of the noise
};

constexpr Count kMostToas = 1000;

struct ToaRequest {
  Count count = 0;
  std::vector<double> standard;  // a template, evenly over one turn; empty for the fitted one
};

/// A fold by sub-integration and sub-band. As in other programs' archives, the sub-bands still lag
/// the middle of the band by their dispersion.
struct Archive {
  struct Subint {
    double epoch = 0;   // seconds after the first sample starts: a phase 0, in the band's middle
    double length = 0;  // seconds
    double period = 0;  // seconds, as it is recorded then
  };

  Count bins = 0;
  std::vector<Subint> subints;
  std::vector<double> frequencies;  // MHz, lowest first
  std::vector<float> weights;       // by sub-integration and sub-band
  std::vector<float> profiles;      // likewise, and then by bin
  bool is_in_mjy = false;
};

}  // namespace pleat
