#include "backend/opencl/fourier/fourier_search.hpp"

#include "backend/fourier_peaks.hpp"
#include "backend/opencl/fft.hpp"
#include "backend/opencl/fourier/device_polisher.hpp"
#include "backend/opencl/fourier/harmonic_screen.hpp"

namespace pleat::opencl {
namespace {

class FourierSearch : public SearchMethod {
 public:
  explicit FourierSearch(const Resources& resources)
      : resources_(resources),
        plan_(resources.plan),
        dispatcher_(resources.dispatcher),
        shape_(plan_.ranges.front().fourier.spectrum),
        precision_(fourier_precision(plan_, resources.device.info())),
        group_(fft_group(resources.device.info())),
        layout_(plan_, resources.usage),
        screen_(resources_, layout_),
        polisher_(resources_, layout_) {
    Device& device = resources.device;
    const Count batch = resources.footprint.batch;
    ProgramSpec spec = fourier_program({"fft.cl", "fourier/spectrum.cl"}, plan_, device.info());
    spec.define("GROUP", group_);
    device.build(transform_, spec, "transform_series", group_);
    device.build(transform_samples_, spec, "transform_samples", group_);
    device.build(unpack_, spec, "unpack_amplitudes", group_);

    for (auto& frames : frames_) frames = device.allocate<cl_float2>(batch * shape_.size / 2);
    const Count words = 2 * ceil_div(batch, series_per_word(precision_)) * layout_.reach;
    words_ = device.allocate<float>(words);
    dispatcher_.clear(words_, words);  // those past the Nyquist frequency stay so
    outputs_ = {device.allocate<uint>(batch * layout_.cells()),
                device.allocate<float>(batch * layout_.first_values.back()),
                device.allocate<float>(batch * layout_.first_kept.back())};
    for (Count slot = 0; slot < resources.footprint.slots; ++slot)
      slots_.push_back(std::make_unique<Slot>(resources, layout_));
  }

  void launch(Count index, const Batch& given) override {
    Slot& slot = *slots_[index];
    Batch batch = given;
    batch.precision = precision_;
    slot.skews = batch.skews;
    const Count values = batch.series * layout_.first_values.back();
    const Count kept = batch.series * layout_.first_kept.back();

    transform(batch);
    dispatcher_.clear(outputs_.cells, batch.series * layout_.cells());
    if (values > 0) dispatcher_.clear(outputs_.samples, values);
    if (kept > 0) dispatcher_.clear(outputs_.kept, kept);
    screen_.run(batch, words_, outputs_);

    const Usage& usage = resources_.usage;
    if (usage.envelopes) {
      slot.peaks.clear();
      slot.peaks.download();
      polisher_.make_envelopes(batch, outputs_.kept);
    } else {
      polisher_.run(batch, outputs_.cells, frames_[0], slot.peaks);
    }
    if (values > 0) dispatcher_.read(outputs_.samples, 0, values, slot.samples.as<float>());
    if (usage.periodograms) {
      slot.kept.resize(kept);
      dispatcher_.read(outputs_.kept, 0, kept, slot.kept.data());
    }
    if (usage.progress)
      dispatcher_.when_done(
          [&usage, series = batch.series] { usage.progress(static_cast<double>(series)); });
  }

  bool collect(Count index, std::vector<SeriesResult>& results) override {
    Slot& slot = *slots_[index];
    std::map<std::pair<Count, Count>, std::vector<Peak>> polished;  // by series and range
    for (const PolishedRecord& own : slot.peaks.records()) {
      polished[{own.series, own.range}].push_back(plan_.ranges[own.range].fourier.peak(
          own.range, {static_cast<Count>(own.step), own.centre, own.width}, own.snr));
    }
    for (Count series = 0; series < std::ssize(results); ++series) {
      SeriesResult& result = results[series] = {.precision = precision_};
      const float* samples = slot.samples.as<float>() + series * layout_.first_values.back();
      for (Count range = 0; range < std::ssize(plan_.ranges); ++range) {
        result.floor_samples.emplace_back(samples + layout_.first_values[range],
                                          samples + layout_.first_values[range + 1]);
        std::ranges::copy(fourier_peaks(plan_, range, std::move(polished[{series, range}]),
                                        result.floor_samples.back(), slot.skews[series]),
                          std::back_inserter(result.peaks));
        if (!resources_.usage.periodograms) continue;
        result.periodograms.push_back(fourier_periodogram(
            plan_.ranges[range].fourier, std::span(slot.kept).subspan(layout_.first_kept[range])));
      }
    }
    return true;
  }

 private:
  struct Slot {
    Slot(const Resources& resources, const FourierLayout& layout)
        : peaks(resources.device, resources.dispatcher,
                resources.footprint.batch * layout.nominees()),
          samples(resources.device, resources.dispatcher,
                  bytes_of<float>(resources.footprint.batch * layout.first_values.back() + 1)) {}

    std::vector<float> kept;  // outlives the pinned memory, which waits for commands
    ResultList<PolishedRecord> peaks;
    PinnedMemory samples;
    std::vector<float> skews;
  };

  /// Leaves the amplitudes in the first frames, and in the words.
  void transform(const Batch& batch) {
    const Count size = shape_.size / 2;
    const Detrend& detrend = plan_.ranges.front().detrend;
    const bool takes_samples = shape_.factor == 1 && detrend.block == 0;
    if (takes_samples) {
      resources_.preparation.measure(batch, detrend);
    } else {
      resources_.preparation.centre_coadds(batch, detrend, shape_, frames_[0].as<float>());
    }
    Interval zeros{ceil_div(shape_.coadds - shape_.middle(), 2), size - shape_.middle() / 2};
    for (const FftPass& pass : fft_passes(size)) {
      const Grid grid{ceil_div(size, kFftPointsInItem * group_), group_, batch.series,
                      bytes_of<cl_float2>(2 * size - zeros.size())};
      if (takes_samples && pass.done == 1) {
        dispatcher_.run(transform_samples_, grid, batch.samples, shape_.coadds, batch.scales,
                        batch.first, resources_.preparation.normalisers(), shape_.middle(),
                        frames_[1], size, pass.bits);
      } else {
        dispatcher_.run(transform_, grid, frames_[0], frames_[1], size, pass.done, pass.bits,
                        zeros.begin, zeros.end);
      }
      std::swap(frames_[0], frames_[1]);
      zeros = {};
    }
    const Count bytes = bytes_of<cl_float2>(2 * size * series_per_word(precision_) + layout_.reach);
    dispatcher_.run(unpack_, {ceil_div(size / 2 + 1, group_), group_, batch.planes(), bytes},
                    frames_[0], size, batch.series, words_, layout_.reach);
  }

  Resources resources_;
  const Plan& plan_;
  Dispatcher& dispatcher_;
  SpectrumShape shape_;
  Precision precision_;
  Count group_;
  FourierLayout layout_;
  HarmonicScreen screen_;
  DevicePolisher polisher_;

  using Frames = Buffer<cl_float2>;
  Kernel<Frames, Frames, uint, uint, uint, uint, uint> transform_;
  Kernel<Buffer<float>, ulong, Buffer<ScaleRecord>, uint, Buffer<cl_float2>, uint, Frames, uint,
         uint>
      transform_samples_;
  Kernel<Frames, uint, uint, Buffer<float>, uint> unpack_;
  std::array<Frames, 2> frames_;  // the first has what was made last
  Buffer<float> words_;
  ScreenOutputs outputs_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace

Needs fourier_needs(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count slots) {
  const FourierLayout layout(plan, usage);
  const Count sharing = series_per_word(fourier_precision(plan, device));
  const Count words = bytes_of<cl_float2>(layout.reach) / sharing;
  return {
      .shared = HarmonicScreen::table_bytes(plan) + (sharing - 1) * words,
      .per_series = words +
                    bytes_of<float>(2 * plan.ranges.front().fourier.spectrum.size + layout.cells() +
                                    layout.first_values.back() + layout.first_kept.back() +
                                    (usage.envelopes ? slots * plan.trials() : 0)) +
                    bytes_of<cl_uint2>(layout.nominees()) +
                    bytes_of<PolishedRecord>(slots * layout.nominees())};
}

std::unique_ptr<SearchMethod> make_fourier_search(const Resources& resources) {
  return std::make_unique<FourierSearch>(resources);
}

}  // namespace pleat::opencl
