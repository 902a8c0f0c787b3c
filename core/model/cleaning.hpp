#pragma once

#include <cstdint>
#include <vector>

#include "base/numbers.hpp"

// A cell is one channel during one block of spectra. Cells are listed block by block, channels in
// stored order. The last block may be short.
namespace pleat {

/// Spectra that are averaged to see whether a channel's noise is white. Runs start with the block.
constexpr Count kRunSpectra = 16;

/// Of the samples that are present. A value that has nothing to go on is NaN.
struct CellStatistics {
  float count = 0;
  float mean = 0;
  float variance = 0;      // about the mean, divided by the count
  float run_variance = 0;  // likewise, of the means of the whole runs that miss no sample
  float runs = 0;          // how many of those there are
};

struct FlagSummary {
  Count channels = 0;
  Count flagged_channels = 0;  // throughout
  Count blocks = 0;
  Count flagged_blocks = 0;  // in all channels
  double share = 0;          // of all samples, flagged or missing
};

/// What is done to spectra as they are read. Everything else sees the values that result.
struct Reading {
  bool marks_lost = false;  // lost samples become missing
  // Floats become (value - offset) * 2^exponent.
  std::vector<float> offsets;  // by channel, or empty
  Count exponent = 0;
};

/// How channels change through time. All are by cell, or all are empty. At a share u of the way
/// through a whole block, the drift is level + u * (slope + u * curve).
struct Drift {
  std::vector<float> levels;
  std::vector<float> slopes;
  std::vector<float> curves;
  std::vector<float> weights;

  [[nodiscard]] bool empty() const { return weights.empty(); }
};

/// A sample becomes (value - mean - drift) * gain * weight, or its cell's fill if it is flagged or
/// missing. With `zero_dm`, a spectrum's good samples lose their mean, and the others are 0.
struct Cleaning {
  Count block = 1;                    // spectra
  std::vector<float> means;           // by channel
  std::vector<float> gains;           // by channel; good samples get a variance of about 1
  std::vector<std::uint8_t> flagged;  // by cell
  std::vector<float> fills;           // by cell
  bool zero_dm = false;
  FlagSummary summary;
  Reading reading;
  Drift drift;
  Count given_back = 0;  // cells that stood out only for the pulses of a source
};

/// rfifind's verdict, turned to the stored order of the channels.
struct Mask {
  Count block = 1;                    // spectra in an interval
  std::vector<std::uint8_t> flagged;  // by cell; later spectra go with the last interval
  Count skipped = 0;  // spectra of the file that come before the part that is searched
};

}  // namespace pleat
