#pragma once

#include <cstring>
#include <memory>

#include "opencl/preparation.hpp"

namespace pleat::opencl {

/// What a search method asks of device memory, in bytes.
struct Needs {
  Count shared = 0;       // whatever the batch
  Count per_series = 0;   // besides the workspace
  Count least_work = 0;   // workspace for each series, when the work is cut as fine as it can be
  Count useful_work = 0;  // and when it is not cut at all
};

/// What a search method is given.
struct Resources {
  Device& device;
  Dispatcher& dispatcher;
  Preparation& preparation;
  const Plan& plan;
  const Usage& usage;
  Footprint footprint;
  Count work_bytes;   // workspace for each series
  Count spare_bytes;  // of the memory budget, for more hits
};

/// The part of the OpenCL back end that differs between the tree and the direct search.
class SearchMethod {
 public:
  virtual ~SearchMethod() = default;

  /// Enqueues the search of a batch, and the download of what it finds.
  virtual void launch(Count slot, const Batch& batch) = 0;
  /// Call once the slot's commands have run. Returns false if hits were lost for want of room: then
  /// room has been made, and the batch must be launched again.
  virtual bool collect(Count slot, std::vector<SeriesResult>& results) = 0;
};

/// Records that kernels append to a list. The count and the first few are downloaded in the chain,
/// which saves a round trip; any others are fetched when they are asked for.
template <typename Record>
class ResultList {
 public:
  static constexpr Count kEager = 2048;

  ResultList(const Device& device, Dispatcher& dispatcher, Count capacity)
      : dispatcher_(dispatcher),
        capacity_(capacity),
        count_(device.allocate<cl_uint>(1)),
        records_(device.allocate<Record>(capacity)),
        host_(device, dispatcher, bytes_of<Record>(kEager + 1)) {}

  [[nodiscard]] const cl::Buffer& count_buffer() const { return count_; }
  [[nodiscard]] const cl::Buffer& record_buffer() const { return records_; }
  [[nodiscard]] Count capacity() const { return capacity_; }

  void clear() { dispatcher_.clear(count_, sizeof(cl_uint)); }

  void download() {
    dispatcher_.read(count_, 0, sizeof(cl_uint), host_.as<Record>() + kEager);
    dispatcher_.read(records_, 0, bytes_of<Record>(std::min(kEager, capacity_)),
                     host_.as<Record>());
  }

  /// Of all that kernels tried to append, which may exceed the capacity.
  [[nodiscard]] Count count() const {
    cl_uint count = 0;
    std::memcpy(&count, host_.as<Record>() + kEager, sizeof count);
    return count;
  }

  std::vector<Record> records() {
    std::vector<Record> all(host_.as<Record>(), host_.as<Record>() + std::min(count(), kEager));
    if (count() > kEager) {
      all.resize(count());
      dispatcher_.fetch(records_, bytes_of<Record>(kEager), bytes_of<Record>(count() - kEager),
                        &all[kEager]);
    }
    return all;
  }

 private:
  Dispatcher& dispatcher_;
  Count capacity_;
  cl::Buffer count_;
  cl::Buffer records_;
  PinnedMemory host_;
};

/// A capacity with room for `count` hits, each of which takes `bytes` in all and `largest_share`
/// bytes of one buffer. Throws a LimitError if the memory budget has no such room.
inline Count grown_hit_capacity(const Resources& resources, Count count, Count bytes,
                                Count largest_share) {
  const Count most =
      std::min({resources.plan.settings.opencl.hit_capacity + resources.spare_bytes / bytes,
                resources.device.info().max_buffer_bytes / largest_share, (Count{1} << 31) - 1});
  if (count > most) {
    throw LimitError("{} hits do not fit in device memory; raise --snr-min or memory.limit_mb",
                     count);
  }
  return std::min(count + count / 2, most);
}

}  // namespace pleat::opencl
