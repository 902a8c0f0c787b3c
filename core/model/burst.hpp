#pragma once

#include <string>
#include <vector>

#include "base/maths/likelihood.hpp"
#include "model/candidate.hpp"

// Single pulses. Times are in seconds from the start of the data, in the highest channel.
namespace pleat {

/// A boxcar over the threshold in one series.
struct BurstHit {
  Count series = 0;
  double time = 0;  // of its middle
  float width = 0;  // seconds
  float snr = 0;

  friend bool operator==(const BurstHit&, const BurstHit&) = default;
};

/// What a search for bursts covers.
struct BurstSearch {
  Bounds<double> widths;  // seconds
  double trials = 0;      // boxcars, in all series
  double snr_min = 0;     // of a hit

  /// From which a burst is no chance, if so many bands were tried for it. Fitting its time, DM and
  /// width gains more than its hit did, and each costs a factor of e.
  [[nodiscard]] double shown_snr(double band_trials = 1) const {
    return least_shown(trials * band_trials * std::exp(3));
  }
};

/// What is drawn of a burst, in units of the noise. Rows have kBins, with the burst in the middle.
struct BurstView {
  static constexpr Count kBins = 64;
  static constexpr Count kRows = 33;

  std::vector<float> profile;
  // These two have kRows for a filterbank, and none for a series.
  std::vector<float> spectrum;  // dedispersed, from the lowest frequency up
  std::vector<float> dm_time;   // S/N, by rising DM
};

struct Burst {
  Count series = 0;  // of its best hit
  Measurement time;
  Measurement dm;     // pc/cm^3; that of a recorded series has an error of NaN
  Measurement width;  // seconds, at half maximum
  double snr = 0;
  Bounds<double> band{NAN, NAN};  // MHz: the part that it was measured in
  Verdict verdict;
  Count candidate = 0;  // the rank of its periodic source, or 0
  // These are for its verdict, and for telling it from others. Results do not store them.
  Bounds<double> extent;   // seconds about its middle, outside which it does not show
  double band_trials = 1;  // parts of the band that it was the best of
  double sweep_gain = 0;   // over a pulse with no sweep
  bool is_narrowband = false;
  // In a short list.
  Count sightings = 0;
  std::string seen_in;

  double view_step = NAN;     // seconds in a bin
  double view_dm_step = NAN;  // between the rows of dm_time
  BurstView view;

  [[nodiscard]] bool is_flagged() const { return !verdict.is_clear(); }
};

/// Of one search. The brightest are kept. A short list has the views of so many.
constexpr Count kMostBursts = 1000;

}  // namespace pleat
