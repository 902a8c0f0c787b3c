#include "backend/opencl/fourier/device_polisher.hpp"

#include "backend/fourier_peaks.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kCellsInItem = 8;
constexpr Count kGroupsInUnit = 8;  // that polish at once, in each compute unit

std::vector<FourierRangeRecord> range_records(const Plan& plan, const FourierLayout& layout) {
  std::vector<FourierRangeRecord> records(plan.ranges.size());
  for (std::size_t i = 0; i < records.size(); ++i) {
    const FourierTrials& trials = plan.ranges[i].fourier;
    const auto snr_min = static_cast<float>(trials.snr_min);
    records[i] = {.oversampling = trials.ruler().oversampling,
                  .least_step = u64(trials.steps().min),
                  .most_step = u64(trials.steps().max),
                  .end_cell = u64(layout.first_cells[i + 1]),
                  .cell_origin = layout.first_cells[i] - trials.cells().begin,
                  .shift = u32(trials.ruler().shift),
                  .bins = u32(trials.bins),
                  .chained = ScreenCells::entry(snr_min),
                  .snr_min = snr_min};
  }
  return records;
}

}  // namespace

DevicePolisher::DevicePolisher(const Resources& resources, const FourierLayout& layout)
    : resources_(resources),
      layout_(layout),
      group_(fitting_group(resources.device.info(), 128)),
      ranges_(resources.device.table(range_records(resources.plan, layout))),
      count_(resources.device.allocate<uint>(1)),
      nominees_(
          resources.device.allocate<cl_uint2>(resources.footprint.batch * layout.nominees())) {
  ProgramSpec spec{.files = {"fft.cl", "fourier/trials.cl", "fourier/polish.cl"}};
  spec.define("GROUP", group_).define("POSITION_BITS", kPositionBits);
  spec.define("LONGEST_CHAIN", kLongestChain).define("MOST_CLIMBS", kMostClimbs);
  spec.define("LATTICE_BINS", kLatticeBins).define("NARROWEST_WIDTH", kNarrowestWidth);
  spec.define("SIGMAS_IN_WIDTH", fmt::format("{:e}f", kSigmasInWidth));
  spec.define("FEWEST_BINS", kFourierBins.min).define("MOST_BINS", kFourierBins.max);
  resources.device.build(nominate_, spec, "nominate", group_);
  resources.device.build(polish_, spec, "polish", group_);
  resources.device.build(envelopes_, spec, "fourier_envelopes", group_);
}

void DevicePolisher::run(const Batch& batch, const Buffer<uint>& cells,
                         const Buffer<cl_float2>& amplitudes, ResultList<PolishedRecord>& peaks) {
  Dispatcher& dispatcher = resources_.dispatcher;
  dispatcher.clear(count_, 1);
  peaks.clear();
  dispatcher.run(nominate_,
                 {ceil_div(layout_.cells(), kCellsInItem * group_), group_, batch.series,
                  bytes_of<uint>(layout_.cells())},
                 cells, layout_.cells(), ranges_, count_, nominees_);
  dispatcher.run(polish_, {kGroupsInUnit * resources_.device.info().compute_units, group_}, count_,
                 nominees_, cells, layout_.cells(), ranges_, amplitudes,
                 resources_.plan.ranges.front().fourier.spectrum.size / 2, peaks.count_buffer(),
                 peaks.record_buffer());
  peaks.download();
}

void DevicePolisher::make_envelopes(const Batch& batch, const Buffer<float>& kept) {
  Count first = resources_.envelope.first;
  for (std::size_t i = 0; i < resources_.plan.ranges.size(); ++i) {
    const FourierTrials& trials = resources_.plan.ranges[i].fourier;
    resources_.dispatcher.run(envelopes_, {ceil_div(trials.rows(), group_), group_, batch.series},
                              kept, layout_.first_kept.back(), layout_.first_kept[i],
                              trials.finest.begin, trials.finest.end - 1, trials.levels(),
                              batch.envelopes, resources_.envelope.pitch, first);
    first += trials.rows();
  }
}

}  // namespace pleat::opencl
