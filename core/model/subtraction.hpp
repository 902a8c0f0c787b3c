#pragma once

#include <algorithm>
#include <vector>

#include "model/findings.hpp"

// What is taken out of the data before they are searched in full. docs/developers/subtraction.md
// has the method.
namespace pleat {

/// Where a source's pulses lie.
struct PulseTrain {
  double period = 0;  // seconds
  double dm = 0;
  Motion motion;
  double phase = 0;  // turns
  double ducy = 0;   // turns
  double snr = 0;
};

/// A series times a spectrum, swept by a DM. A row of the store has sample i of the series at i
/// plus its delay. Rows are shared evenly among the sub-bands, and those that are flagged
/// throughout get nothing. Beyond its ends, the series keeps its end values.
struct Component {
  double dm = 0;
  Count coadd_bits = 0;       // a coadd is 2^coadd_bits samples of the store
  Count lead = 0;             // coadds before the first sample
  std::vector<float> values;  // by coadd, in standard deviations of a cleaned sample
  Count part_bits = 30;       // 2^part_bits coadds have one spectrum
  Count subbands = 1;
  std::vector<float> weights;  // by part, then by sub-band, highest first

  friend bool operator==(const Component&, const Component&) = default;
};

/// Components whose sum is rounded to the store's counts as one, so that it can be put back
/// exactly.
using Components = std::vector<Component>;

struct BrightSource {
  PulseTrain train;
  /// Its peaks from before it was taken out, one to a trial. The first stands for it.
  std::vector<SeriesPeak> peaks;
  std::vector<BurstHit> pulses;  // likewise, the hits in that one's series
  Components model;              // for spectra. A series is fitted as it is read
};

struct Subtraction {
  std::vector<BrightSource> sources;
  // These two are for spectra.
  Components interference;
  std::vector<Interval> blanks;  // samples of the store that are 0 in every row; sorted and apart
  /// What those two may take with them, as it was fitted before.
  std::vector<Burst> bursts;
  bool awaits_suppression = false;  // which is still to be fitted; it is not stored

  /// Of the interference, besides the flat shape that goes with them.
  [[nodiscard]] Count modes() const {
    return std::ranges::count_if(interference,
                                 [](const Component& own) { return own.subbands > 1; });
  }
  [[nodiscard]] bool empty() const {
    return sources.empty() && interference.empty() && blanks.empty();
  }
  [[nodiscard]] Subtraction without_sources() const { return {{}, interference, blanks}; }
};

}  // namespace pleat
