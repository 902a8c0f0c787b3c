#pragma once

#include <cstring>
#include <memory>

#include "backend/opencl/preparation.hpp"

namespace pleat::opencl {

/// What a search method asks of device memory, in bytes.
struct Needs {
  Count shared = 0;      // whatever the batch
  Count per_series = 0;  // besides the workspace
  Count series_per_workspace = 1;
  Count least_work = 0;   // for each workspace, when the work is cut as fine as it can be
  Count useful_work = 0;  // and when it is not cut at all
  Count more_hits = 0;    // for each series: what a bright source may need besides

  /// Of another part of the plan. Each part that has workspaces gets them of one size.
  void add(const Needs& other) {
    shared += other.shared;
    per_series += other.per_series;
    more_hits += other.more_hits;
    least_work = std::max(least_work, other.least_work);
    useful_work = std::max(useful_work, other.useful_work);
  }
};

/// What a search method is given.
struct Resources {
  Device& device;
  Dispatcher& dispatcher;
  Preparation& preparation;
  const Plan& plan;
  const Usage& usage;
  Footprint footprint;
  Count work_bytes;   // for each workspace
  Count spare_bytes;  // of the memory budget, for more hits
  /// The plan may be only a part of the search's, whose envelopes have all ranges.
  struct {
    Count first;
    Count pitch;
  } envelope;
};

/// The part of the OpenCL back end that differs between the methods.
class SearchMethod {
 public:
  virtual ~SearchMethod() = default;

  /// Enqueues the search of a batch, and the download of what it finds.
  virtual void launch(Count slot, const Batch& batch) = 0;
  /// Call once the slot's commands have run. Returns false if hits were lost for want of room: then
  /// room has been made, and the batch must be launched again.
  virtual bool collect(Count slot, std::vector<SeriesResult>& results) = 0;
};

/// A capacity with room for `count` hits, each of which takes `bytes` in all and `largest_share`
/// bytes of one buffer. Throws a LimitError if the memory budget has no such room.
inline Count grown_hit_capacity(const Resources& resources, Count count, Count bytes,
                                Count largest_share) {
  const Count most =
      std::min({resources.plan.machine.opencl.hit_capacity + resources.spare_bytes / bytes,
                resources.device.info().max_buffer_bytes / largest_share, (Count{1} << 31) - 1});
  if (count > most) {
    throw LimitError("{} hits do not fit in device memory; raise --snr-min or memory.limit_mb",
                     count);
  }
  return std::min(count + count / 2, most);
}

}  // namespace pleat::opencl
