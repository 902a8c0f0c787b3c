#pragma once

#include "pipeline/validation.hpp"

namespace pleat {

struct Workload {
  std::string name;
  Shape shape;
  Settings settings;
};

/// Puts a named workload's method and ranges into `base`. `samples` replaces its length.
Workload make_workload(const std::string& name, Settings base, std::optional<Count> samples);

/// For white noise with a pulsar in it, so that there are peaks to check.
Oracle make_oracle(const Workload& workload, int threads);

/// Times are in seconds, for one series.
struct Timing {
  double median = 0;  // from raw samples on the device to peaks on the host, by the host's clock
  double least = 0;
  double greatest = 0;
  double on_device = 0;  // the median sum of device events; 0 for back ends that have none
  double upload = 0;
  Count batch = 0;
  Count repeats = 0;
  std::vector<StageTime> stages;  // means over the repeats, for one series
};

/// Searches white noise `repeats` times, after warming up.
Timing time_workload(Backend& backend, const Workload& workload, Count repeats);

}  // namespace pleat
