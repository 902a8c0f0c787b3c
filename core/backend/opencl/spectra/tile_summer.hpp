#pragma once

#include "backend/dedisperser.hpp"
#include "backend/opencl/runtime/table.hpp"
#include "backend/opencl/spectra/sum_tiles.hpp"

namespace pleat::opencl {

/// The host side of dedisperse.cl.
class TileSummer {
 public:
  TileSummer(Device& device, Dispatcher& dispatcher, const SpectraJob& job);
  ~TileSummer() { dispatcher_.drain(); }
  TileSummer(const TileSummer&) = delete;
  TileSummer& operator=(const TileSummer&) = delete;

  static ProgramSpec program(const SumTileShape& shape);

  /// Makes these samples of the series, the first of which lies at the start of the store's rows.
  /// A summation's calls start at sample 0. The store has kTileOverrun samples to spare after its
  /// last row.
  void sum(const DedispersionPlan& plan, const Summation& summation, const Buffer<cl_short>& store,
           Count pitch, Interval samples, const Buffer<float>& bank);

 private:
  /// One level's SumTiles.
  struct Level {
    Table<SumTileRecord> tiles;
    Table<SumChunkRecord> chunks;
    Table<SumTerm> pieces;
    Table<ushort> offsets;
    Table<std::int32_t> targets;
  };
  /// Rows on the device, from sample `first` on.
  struct Rows {
    Count pitch;
    Count first;
  };
  template <typename... More>
  using TileKernel = Kernel<Buffer<cl_short>, ulong, ulong, Buffer<SumTileRecord>, uint,
                            Buffer<SumChunkRecord>, Buffer<SumTerm>, Buffer<ushort>,
                            Buffer<std::int32_t>, uint, float, ulong, ulong, More...>;

  void send(std::span<const SumFamily> families, Level& level);
  /// `bytes` are read and written for each sample.
  template <typename... More>
  void run(TileKernel<More...>& kernel, const Level& level, const Buffer<cl_short>& source,
           Rows from, Count length, float gain, Rows to, Count bytes,
           const std::type_identity_t<More>&... more);

  Device& device_;
  Dispatcher& dispatcher_;
  SumTileShape shape_;
  Count subband_bytes_;
  TileKernel<Buffer<cl_short>> sum_channels_;
  std::array<TileKernel<Buffer<cl_short>, Buffer<float>, uint>, 3> sum_scaled_channels_;
  TileKernel<Buffer<float>> sum_subbands_;
  Level of_channels_, of_subbands_;
  Table<float> row_gains_;
  GrowingBuffer<cl_short> subbands_;
};

}  // namespace pleat::opencl
