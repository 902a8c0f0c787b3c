#pragma once

#include "backend/opencl/runtime/device.hpp"

// Cuts families of sums into the tiles of dedisperse.cl.
namespace pleat::opencl {

/// The sizes that dedisperse.cl is built with, under its names.
struct SumTileShape {
  /// Throws a LimitError if the settings do not fit the device.
  SumTileShape(const DedisperseKernelSettings& settings, const DeviceInfo& device);

  [[nodiscard]] Count group() const { return lanes * teams; }
  [[nodiscard]] Count half() const { return lanes * each; }

  Count lanes, teams, each, piece, words;
};

/// Samples past the last that is needed, which a tile may read.
constexpr Count kTileOverrun = kMostHalo + 4096;

struct SumTiles {
  SumTiles() = default;
  SumTiles(std::span<const SumFamily> families, const SumTileShape& shape);

  std::vector<SumTileRecord> tiles;
  std::vector<SumChunkRecord> chunks;
  std::vector<SumTerm> pieces;
  std::vector<ushort> offsets;        // in local memory: by term, then by sum
  std::vector<std::int32_t> targets;  // by tile, then by sum; -1 for none

 private:
  /// Returns false, and adds nothing, if one term of these sums outgrows local memory.
  bool add_tile(const SumFamily& family, Interval sums, const SumTileShape& shape);
};

}  // namespace pleat::opencl
