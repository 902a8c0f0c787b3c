#include "backend/opencl/spectra/device_spectra.hpp"

#include <array>

#include "backend/cell_meter.hpp"
#include "backend/opencl/device_bank.hpp"
#include "backend/opencl/spectra/device_folder.hpp"
#include "backend/opencl/spectra/tile_summer.hpp"
#include "base/parallel.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kReadShare = kMebibyte / 2;  // bytes that one thread reads at a time
constexpr Count kCleanLanes = 32;            // LANES and TILE in cleaning.cl
constexpr Count kCleanTile = 64;
constexpr Count kSubbandBytesForLead = 1 << 15;

using Spectra = Buffer<std::byte>;  // bytes or floats, as the kernel is built
using Floats = Buffer<float>;

Count channels_group(const Device& device) {
  const Count group = fitting_group(device.info(), 256);
  require_group_fits(device.info(), kCleanLanes, 0, "cleaning");
  return group;
}

ProgramSpec cleaning_program(const Device& device, const SpectraHeader& header, bool drifts) {
  ProgramSpec spec{.files = {"spectra/cleaning.cl"}};
  spec.define("GROUP", channels_group(device)).define("RUN", kRunSpectra);
  spec.define("SAMPLE", header.encoding == Encoding::bytes ? "uchar" : "float");
  spec.define("MISSING", header.has_missing_bytes ? Count{kMissingByte} : Count{-1});
  spec.define("DRIFTS", Count{drifts});
  return spec.define("CLIP", fmt::format("{:e}f", kClipSigmas));
}

void build_cleaning(auto& kernel, Device& device, const SpectraHeader& header, const char* name,
                    bool drifts = false) {
  device.build(kernel, cleaning_program(device, header, drifts), name, channels_group(device));
}

std::vector<cl_float4> drift_table(const Drift& drift) {
  std::vector<cl_float4> table(drift.weights.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = {{drift.levels[i], drift.slopes[i], drift.curves[i], drift.weights[i]}};
  }
  return table;
}

/// Brings chunks of spectra to the device. One is read while the one before is worked on.
class SpectraFeed {
 public:
  SpectraFeed(const Device& device, Dispatcher& dispatcher, const SpectraJob& job, Count spectra)
      : job_(job), dispatcher_(dispatcher) {
    for (auto& slot : slots_) {
      slot.buffer.emplace(device, dispatcher, buffer_kind(job.opencl, device.info()),
                          spectra * job.source.header().spectrum_bytes());
    }
  }

  /// The commands that are chained until the next call may use the buffer. `meanwhile` is one more
  /// job for the threads that read, unless there are no spectra.
  Spectra send(
      Interval spectra, const std::function<void()>& meanwhile = [] {}) {
    slots_[turn_].last_use = dispatcher_.mark();
    Slot& slot = slots_[turn_ ^= 1];
    dispatcher_.wait(slot.last_use);
    if (spectra.size() <= 0) return slot.buffer->as<std::byte>();

    const Count size = job_.source.header().spectrum_bytes();
    const std::span room(static_cast<std::byte*>(slot.buffer->host()), spectra.size() * size);
    const Count share = Count{1} << ceil_log2(ceil_div(kReadShare, size));
    {
      const ScopedSpan span(job_.timeline, "read", std::ssize(room));
      // Shares are cut in the same places whenever they are read.
      const Count start = spectra.begin / share * share;
      parallel_for(1 + ceil_div(spectra.end - start, share), job_.threads, [&](Count index, int) {
        if (index == 0) return meanwhile();
        const Interval part{std::max(start + (index - 1) * share, spectra.begin),
                            std::min(start + index * share, spectra.end)};
        job_.source.read(part,
                         room.subspan((part.begin - spectra.begin) * size, part.size() * size));
      });
    }
    dispatcher_.follow(slot.buffer->send(std::ssize(room)));
    return slot.buffer->as<std::byte>();
  }

 private:
  struct Slot {
    std::optional<InputBuffer> buffer;
    cl::Event last_use;
  };
  const SpectraJob& job_;
  Dispatcher& dispatcher_;
  std::array<Slot, 2> slots_;
  int turn_ = 0;
};

class DeviceDedisperser : public WindowedDedisperser {
 public:
  DeviceDedisperser(Device& device, const SpectraJob& job, const Cleaning& cleaning,
                    const StoreWindow& window)
      : WindowedDedisperser(job, cleaning, window),
        device_(device),
        job_(job),
        header_(job.source.header()),
        block_(cleaning.block),
        zero_dm_(cleaning.zero_dm),
        chunk_(std::clamp<Count>(job.buffer_bytes / header_.spectrum_bytes() / window.decimation, 1,
                                 window.width)),
        dispatcher_(device, job.opencl, job.timeline),
        flagged_(device.table(cleaning.flagged)),
        drifts_(device.table(drift_table(cleaning.drift))),
        fills_(device.table(cleaning.fills)),
        means_(device.allocate<cl_float>(zero_dm_ ? chunk_ * window.decimation : 0)),
        store_(device, dispatcher_, layout(), window.width),
        folder_(device, dispatcher_, store_),
        summer_(device, dispatcher_, job) {
    build_cleaning(spectrum_means_, device, header_, "spectrum_means", !cleaning.drift.empty());
    build_cleaning(clean_spectra_, device, header_, "clean_spectra", !cleaning.drift.empty());
    std::vector<cl_float2> scales(header_.channels());
    std::vector<cl_uint> rows(header_.channels());
    cl_uint row = 0;
    for (const Count channel : channels_by_row(header_)) {
      scales[channel] = {{cleaning.means[channel], cleaning.gains[channel]}};
      rows[channel] = row++;
    }
    scales_ = device.table(scales);
    rows_ = device.table(rows);

    if (job.kept != nullptr && job.kept->device == &device && job.kept->buffer.has_value()) {
      kept_ = {std::any_cast<Spectra>(std::exchange(job.kept->buffer, {})),
               device.allocate<std::byte>(chunk_ * window.decimation * header_.spectrum_bytes())};
      move_to(0);  // now, so that their memory is free before the search takes its own
      dispatcher_.finish();
      kept_.reset();
    }
  }

 private:
  struct Kept {
    Spectra all;
    Spectra chunk;
  };

  /// It must be short beside the stretches that sub-bands are made in.
  [[nodiscard]] Count most_lead() const override {
    return std::min(kMostHalo / 2, job_.subband_bytes / kSubbandBytesForLead);
  }

  void load(Count origin) override {
    explained("cleaning spectra", [&] {
      for (Count first = 0; first < window().width; first += chunk_) {
        clean(origin, {first, std::min(first + chunk_, window().width)});
      }
    });
  }

  Spectra bring(Interval spectra) {
    if (kept_) {
      const Count size = header_.spectrum_bytes();
      dispatcher_.copy(kept_->all, spectra.begin * size, spectra.size() * size, kept_->chunk, 0);
      return kept_->chunk;
    }
    if (!feed_) feed_.emplace(device_, dispatcher_, job_, chunk_ * window().decimation);
    return feed_->send(spectra);
  }

  /// `samples` are counted within the window.
  void clean(Count origin, Interval samples) {
    const Count decimation = window().decimation;
    const Count channels = header_.channels();
    const Count group = channels_group(device_);
    const Count begin = (origin + samples.begin) * decimation;
    const Count count = std::clamp<Count>(header_.observation.shape.samples - begin, 0,
                                          samples.size() * decimation);
    const Spectra spectra = bring({begin, begin + count});
    const ChunkRecord chunk{u32(count),
                            u32(channels),
                            u32(begin / block_),
                            u32(std::min(block_ - begin % block_, count)),
                            u32(std::min(block_, count + 1)),
                            u32(begin % block_),
                            1 / static_cast<float>(block_)};
    const Count bytes = count * header_.spectrum_bytes();
    if (zero_dm_) {
      dispatcher_.run(spectrum_means_, {ceil_div(count * kCleanLanes, group), group, 1, bytes},
                      spectra, chunk, scales_, flagged_, drifts_, means_);
    }
    dispatcher_.run(clean_spectra_,
                    {ceil_div(channels, kCleanLanes) * ceil_div(samples.size(), kCleanTile), group,
                     1, bytes + bytes_of<cl_short>(channels * samples.size())},
                    spectra, chunk, scales_, flagged_, drifts_, fills_, zero_dm_ ? 1 : 0, means_,
                    rows_, decimation, store_unit(channels) / static_cast<float>(decimation),
                    samples.size(), store_.buffer(), store_.pitch(), samples.begin);
  }

  void sum(const DedispersionPlan& plan, const Summation& summation, Interval samples,
           SeriesBank& bank) override {
    explained("dedispersing", [&] {
      summer_.sum(plan, summation, store_.buffer(), store_.pitch(), samples,
                  dynamic_cast<DeviceBank&>(bank).buffer());
      // The next window is read meanwhile.
      samples.end < plan.shape().samples ? dispatcher_.flush() : dispatcher_.finish();
    });
  }

  LaterCoadds sum_coadds(const SubbandSums& request, Count first, Count coadds) override {
    return store_.sum_coadds(request, first, coadds);
  }

  Later fold_coadds(const SubbandSums& request, Count first, Interval coadds, Cube& cube) override {
    return DeviceFolder::saves_much(cube.plan, most_coadds(request))
               ? folder_.fold(request, first, coadds, cube)
               : WindowedDedisperser::fold_coadds(request, first, coadds, cube);
  }

  void add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
           Count length) override {
    store_.add(model, places, sign, length);
  }

  void clear(Interval samples) override { store_.clear(samples); }

  Device& device_;
  SpectraJob job_;
  const SpectraHeader& header_;
  Count block_;
  bool zero_dm_;
  Count chunk_;  // samples of the store that are cleaned at a time
  Dispatcher dispatcher_;
  std::optional<SpectraFeed> feed_;
  std::optional<Kept> kept_;
  Kernel<Spectra, ChunkRecord, Buffer<cl_float2>, Buffer<uchar>, Buffer<cl_float4>, Floats>
      spectrum_means_;
  Kernel<Spectra, ChunkRecord, Buffer<cl_float2>, Buffer<uchar>, Buffer<cl_float4>, Floats, uint,
         Floats, Buffer<uint>, uint, float, uint, Buffer<cl_short>, ulong, ulong>
      clean_spectra_;
  Buffer<uchar> flagged_;
  Buffer<cl_float4> drifts_;
  Floats fills_, means_;
  DeviceStore store_;
  DeviceFolder folder_;
  TileSummer summer_;
  Buffer<cl_float2> scales_;
  Buffer<uint> rows_;
};

}  // namespace

std::vector<CellStatistics> measure_cells(Device& device, const SpectraJob& job, Count block) {
  const SpectraHeader& header = job.source.header();
  const Count channels = header.channels();
  CellMeter meter(header, block);
  const Count piece_bytes =
      std::max(std::min(meter.piece_spectra(), block) * header.spectrum_bytes(),
               bytes_of<PieceSums>(channels));
  const Count chunk =
      std::clamp<Count>(job.buffer_bytes / piece_bytes, 1, std::min<Count>(meter.pieces(), 4096));

  Dispatcher dispatcher(device, job.opencl, job.timeline);
  SpectraFeed feed(device, dispatcher, job, chunk * std::min(meter.piece_spectra(), block));
  Kernel<Spectra, uint, Buffer<uint>, Buffer<PieceSums>> kernel;
  build_cleaning(kernel, device, header, "measure_pieces");
  device.foresee(cleaning_program(device, header, true));
  device.foresee(DeviceStore::program(device));
  device.foresee(TileSummer::program(SumTileShape(job.opencl.dedisperse, device.info())));
  const Count group = std::min(channels_group(device), Count{64});
  const auto sums = device.allocate<PieceSums>(chunk * channels);
  InputBuffer starts(device, dispatcher, buffer_kind(job.opencl, device.info()),
                     bytes_of<cl_uint>(chunk + 1));
  const PinnedMemory results(device, dispatcher, bytes_of<PieceSums>(chunk * channels));

  const Count size = header.spectrum_bytes();
  const Spectra kept =
      device.allocate<std::byte>(job.kept != nullptr ? header.observation.shape.samples * size : 0);

  Count awaited = 0;  // pieces
  cl::Event downloaded;
  // A chunk's sums are joined while the one after next is read.
  std::vector<PieceSums> arrived;
  const auto take_results = [&] {
    dispatcher.wait(downloaded);
    arrived.assign(results.as<PieceSums>(), results.as<PieceSums>() + awaited * channels);
  };
  for (Count first = 0; first < meter.pieces(); first += chunk) {
    const Count count = std::min(chunk, meter.pieces() - first);
    const Interval spectra{meter.spectra_of(first).begin, meter.spectra_of(first + count - 1).end};
    const Spectra buffer = feed.send(spectra, [&] { meter.add(arrived); });
    take_results();
    auto* start = static_cast<cl_uint*>(starts.host());
    for (Count i = 0; i < count; ++i)
      start[i] = u32(meter.spectra_of(first + i).begin - spectra.begin);
    start[count] = u32(spectra.size());
    dispatcher.follow(starts.send(bytes_of<cl_uint>(count + 1)));
    dispatcher.run(kernel, {ceil_div(channels, group), group, count, spectra.size() * size / count},
                   buffer, channels, starts.as<uint>(), sums);
    if (job.kept != nullptr)
      dispatcher.copy(buffer, 0, spectra.size() * size, kept, spectra.begin * size);
    downloaded = dispatcher.read(sums, 0, count * channels, results.as<PieceSums>());
    awaited = count;
  }
  meter.add(arrived);
  take_results();
  meter.add(arrived);
  if (job.kept != nullptr) {
    job.kept->device = &device;
    job.kept->buffer = kept;
  }
  return meter.take();
}

std::unique_ptr<Dedisperser> make_dedisperser(Device& device, const SpectraJob& job,
                                              const Cleaning& cleaning, const StoreWindow& window) {
  return std::make_unique<DeviceDedisperser>(device, job, cleaning, window);
}

}  // namespace pleat::opencl
