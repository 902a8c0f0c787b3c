#include "backend/opencl/spectra/tile_summer.hpp"

namespace pleat::opencl {

TileSummer::TileSummer(Device& device, Dispatcher& dispatcher, const SpectraJob& job)
    : device_(device),
      dispatcher_(dispatcher),
      shape_(job.opencl.dedisperse, device.info()),
      subband_bytes_(job.subband_bytes) {
  const ProgramSpec spec = program(shape_);
  device.build(sum_channels_, spec, "sum_channels", shape_.group());
  device.build(sum_scaled_channels_[0], spec, "sum_scaled_by_1", shape_.group());
  device.build(sum_scaled_channels_[1], spec, "sum_scaled_by_2", shape_.group());
  device.build(sum_scaled_channels_[2], spec, "sum_scaled_by_4", shape_.group());
  device.build(sum_subbands_, spec, "sum_subbands", shape_.group());
}

ProgramSpec TileSummer::program(const SumTileShape& shape) {
  ProgramSpec spec{.files = {"spectra/dedisperse.cl"}};
  spec.define("LANES", shape.lanes).define("TEAMS", shape.teams).define("EACH", shape.each);
  return spec.define("WORDS", shape.words);
}

void TileSummer::send(std::span<const SumFamily> families, Level& level) {
  SumTiles tiles(families, shape_);
  level.tiles.send(device_, dispatcher_, std::move(tiles.tiles));
  level.chunks.send(device_, dispatcher_, std::move(tiles.chunks));
  level.pieces.send(device_, dispatcher_, std::move(tiles.pieces));
  level.offsets.send(device_, dispatcher_, std::move(tiles.offsets));
  level.targets.send(device_, dispatcher_, std::move(tiles.targets));
}

template <typename... More>
void TileSummer::run(TileKernel<More...>& kernel, const Level& level,
                     const Buffer<cl_short>& source, Rows from, Count length, float gain, Rows to,
                     Count bytes, const std::type_identity_t<More>&... more) {
  dispatcher_.run(
      kernel,
      {level.tiles.size() * ceil_div(length, 2 * shape_.half()), shape_.group(), 1, length * bytes},
      source, from.pitch, from.first, level.tiles.buffer(), level.tiles.size(),
      level.chunks.buffer(), level.pieces.buffer(), level.offsets.buffer(), level.targets.buffer(),
      length, gain, to.pitch, to.first, more...);
}

// The sub-bands of all the DMs are made a stretch at a time, so the store is read once.
void TileSummer::sum(const DedispersionPlan& plan, const Summation& summation,
                     const Buffer<cl_short>& store, Count pitch, Interval samples,
                     const Buffer<float>& bank) {
  const Count factor = plan.request().factor;
  const Count tile = 2 * shape_.half();
  const Count rows = summation.subband_rows;
  const Count room = subband_bytes_ / bytes_of<cl_short>(rows) - summation.halo - 64;
  const Count stretch = std::min(samples.size(), std::max(tile, room / tile * tile));
  const Count own_pitch = round_up(stretch + summation.halo, 64);
  const Buffer<cl_short>& subbands = subbands_.with_room(
      device_, std::max(rows * own_pitch, subband_bytes_ / bytes_of<cl_short>(1)) + kTileOverrun);

  if (samples.begin == 0) {
    send(summation.of_channels, of_channels_);
    send(summation.of_subbands, of_subbands_);
    row_gains_.send(device_, dispatcher_, plan.row_gains());
  }
  Count series = 0;
  for (const SumFamily& family : summation.of_subbands) series += std::ssize(family.targets);
  const Count channel_bytes = bytes_of<cl_short>(std::ssize(plan.weights()) * factor + rows);
  auto& scaled = sum_scaled_channels_.at(std::countr_zero(u64(factor | pitch | 4)));
  for (Count first = 0; first < samples.size(); first += stretch) {
    const Count length = std::min(stretch, samples.size() - first);
    const auto sum_channels = [&](auto& kernel, const auto&... more) {
      run(kernel, of_channels_, store, {pitch, first * factor}, length + summation.halo,
          plan.subband_gain(), {own_pitch, 0}, channel_bytes, subbands, more...);
    };
    row_gains_.size() == 0 ? sum_channels(sum_channels_)
                           : sum_channels(scaled, row_gains_.buffer(), u32(factor));
    run(sum_subbands_, of_subbands_, subbands, {own_pitch, 0}, length, plan.series_gain(),
        {plan.shape().samples, samples.begin + first},
        bytes_of<cl_short>(rows) + bytes_of<float>(series), bank);
  }
}

}  // namespace pleat::opencl
