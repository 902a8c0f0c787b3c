#include "backend/opencl/device_ladder.hpp"

#include "backend/opencl/device_bank.hpp"
#include "backend/opencl/runtime/result_list.hpp"
#include "backend/opencl/runtime/table.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kUsualBoxcars = 1 << 14;  // that there is room for at first
constexpr Count kStagedBytes = 26 * 1024;

static_assert(ladder::kRun == 16 && ladder::kLevels == 4, "as in bursts/ladder.cl");

class DeviceLadder : public BurstFinder {
 public:
  DeviceLadder(Device& device, const OpenclSettings& settings, Timeline* timeline)
      : device_(device), dispatcher_(device, settings, timeline), group_(settings.bursts.group) {
    const bool is_staged = settings.bursts.staged.value_or(
        device.info().is_gpu && device.info().local_bytes >= kStagedBytes);
    require_group_fits(device.info(), group_, is_staged ? kStagedBytes : 0, "opencl.bursts");
    ProgramSpec spec{.files = {"bursts/ladder.cl"}};
    spec.define("GROUP", group_).define("STAGED", is_staged ? 1 : 0);
    spec.define("TILE_RUNS", ladder::kTileRuns).define("SEGMENTS", ladder::kSegments);
    device.build(kernel_, spec.define("GAP_SHARE", fmt::format("{}f", ladder::kGapShare)),
                 "climb_ladder", group_);
    hits_.emplace(device, dispatcher_, kUsualBoxcars);
  }
  ~DeviceLadder() override { dispatcher_.drain(); }
  DeviceLadder(const DeviceLadder&) = delete;
  DeviceLadder& operator=(const DeviceLadder&) = delete;

  void find(const LadderJob& job, const SeriesBank& bank, std::span<const SampleScale> scales,
            const BoxcarSink& sink) override {
    explained("searching for bursts", [&] {
      std::vector<cl_float2> pairs;
      for (const SampleScale& scale : scales) pairs.push_back({{scale.pivot, scale.gain}});
      scales_.send(device_, dispatcher_, std::move(pairs));
      Count at_once = job.rows_at_once;
      for (Count first = 0; first < std::ssize(scales);) {
        const Interval rows{first, std::min(first + at_once, std::ssize(scales))};
        const Count count = climb(job, dynamic_cast<const DeviceBank&>(bank), rows);
        if (count <= hits_.value().capacity()) {
          hand_over(rows, sink);
          first = rows.end;
        } else if (rows.size() > 1 && count > job.passes.front().runs()) {
          // So the list never outgrows what one row can give.
          at_once = std::max<Count>(1, rows.size() * job.passes.front().runs() / count / 2);
        } else {
          hits_.emplace(device_, dispatcher_, Count{1} << ceil_log2(count));
        }
      }
    });
  }

 private:
  /// Returns how many hits there are, whether or not they fitted.
  Count climb(const LadderJob& job, const DeviceBank& bank, Interval rows) {
    ResultList<BoxcarRecord>& hits = hits_.value();
    hits.clear();
    Buffer<float> source = bank.buffer();
    Count pitch = bank.length();
    for (const ladder::Pass& pass : job.passes) {
      const Buffer<float> next =
          sums_.at(pass.index % 2).with_room(device_, rows.size() * pass.runs());
      const LadderPass record{.first = u64(pass.index == 0 ? rows.begin * pitch : 0),
                              .pitch = u64(pitch),
                              .length = u64(pass.length),
                              .first_row = u32(rows.begin),
                              .tile_runs = u32(pass.runs() / pass.tiles()),
                              .longer_tiles = u32(pass.runs() % pass.tiles()),
                              .coadd_bits = u32(Count{ladder::kLevels} * pass.index),
                              .levels = pass.levels,
                              .capacity = u32(hits.capacity()),
                              .snr_min = job.snr_min,
                              .least_noise = job.least_noise_in(pass)};
      dispatcher_.run(kernel_, {pass.tiles(), group_, rows.size(), bytes_of<float>(pass.length)},
                      source, scales_.buffer(), record, next, hits.count_buffer(),
                      hits.record_buffer());
      source = next;
      pitch = pass.runs();
    }
    hits.download();
    dispatcher_.finish();
    return hits.count();
  }

  void hand_over(Interval rows, const BoxcarSink& sink) {
    std::vector<std::vector<Boxcar>> by_row(rows.size());
    for (const BoxcarRecord& own : hits_.value().records()) {
      by_row[own.row].push_back(
          {{static_cast<Count>(own.first), static_cast<Count>(own.first + own.width)}, own.snr});
    }
    for (Count i = 0; i < rows.size(); ++i) sink(rows.begin + i, std::move(by_row[i]));
  }

  Device& device_;
  Dispatcher dispatcher_;
  Count group_;
  Kernel<Buffer<float>, Buffer<cl_float2>, LadderPass, Buffer<float>, Buffer<uint>,
         Buffer<BoxcarRecord>>
      kernel_;
  Table<cl_float2> scales_;
  std::array<GrowingBuffer<float>, 2> sums_;
  std::optional<ResultList<BoxcarRecord>> hits_;
};

}  // namespace

std::unique_ptr<BurstFinder> make_device_ladder(Device& device, const OpenclSettings& settings,
                                                Timeline* timeline) {
  return std::make_unique<DeviceLadder>(device, settings, timeline);
}

}  // namespace pleat::opencl
