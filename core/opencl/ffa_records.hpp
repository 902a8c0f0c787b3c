#pragma once

#include <array>
#include <cstdint>

#include "plan/noise_floor.hpp"

// The records of tree.cl and ffa_score.cl. Offsets are in floats within one series' workspace.
namespace pleat::opencl {

constexpr int kMaxChords = 3;

/// The work of one group in one pass: some neighbouring profiles of one node.
struct TileRecord {
  std::uint64_t source;  // the node's first row, in the pass's input
  std::uint64_t target;  // and in its output
  std::uint32_t source_pitch;
  std::uint32_t target_pitch;
  std::uint32_t bins;
  std::uint32_t node_rows;
  std::int32_t first_row;
  std::uint32_t rows;
  std::uint8_t levels;  // summed in this pass
  /// General kernel only: the tile's node is the root, and it makes the nodes this far below.
  std::uint8_t depth;
  std::uint16_t tile_bins;  // made at a time
  std::uint32_t transform;
};
static_assert(sizeof(TileRecord) == 48);

struct TransformRecord {
  std::uint64_t source;         // the last rows that are stored
  std::uint64_t first_value;    // in the periodogram of its chunk
  std::uint64_t position;       // the frequency of profile 0, in cells with 32 bits of fraction
  std::uint64_t step;           // down from one profile to the next, likewise
  std::uint32_t step_fraction;  // 32 further bits
  std::uint32_t source_pitch;
  std::uint32_t levels;  // of the tree above `source`
  std::uint32_t bins;
  std::uint32_t rows;
  std::uint32_t first_shift;
  std::uint32_t trials;
  std::uint32_t range;
  float per_bin;  // see BoxcarNoise
  float edges;
  std::array<float, kMaxChords> chord_slope;  // see Chord
  std::array<float, kMaxChords> chord_limit;
};
static_assert(sizeof(TransformRecord) == 96);

struct RangeRecord {
  std::uint32_t first_cell;
  std::uint32_t width_count;
  std::uint32_t first_sample;  // of the noise floor's, among those of all ranges
  std::uint32_t segments;
  float lowest_position;  // the frequency of cell 0, in cells
  float log_span;
  float sigmas;
  std::array<std::uint16_t, kMaxWidths> widths;
  std::array<std::array<float, 3>, kFloorMaxSegments> weights;
};
static_assert(sizeof(RangeRecord) == 476);

struct FloorTrialRecord {
  std::uint32_t transform, shift, sample, unused;
};

struct PeakRecord {
  std::uint32_t series, transform, shift;
  std::uint16_t width_index, bin;
  float snr;
};

constexpr Count kHitRecordBytes = 24;
constexpr Count kCellRecordBytes = 16;

}  // namespace pleat::opencl
