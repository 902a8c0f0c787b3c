#pragma once

#include "verify/burst_check.hpp"
#include "verify/conditioning_check.hpp"
#include "verify/dedispersion_check.hpp"

namespace pleat {

struct Workload {
  std::string name;
  Shape shape;
  Settings settings;
  double red_knee = 0;                     // Hz, of the noise that is searched
  std::optional<Observation> channelised;  // for the workload that only dedisperses

  [[nodiscard]] bool finds_bursts() const { return name == "bursts"; }
};

/// Puts a named workload's method and ranges into `base`. `samples` replaces its length.
/// `adjust`, if it is given, then has the last word on the settings.
Workload make_workload(const std::string& name, Settings base, std::optional<Count> samples,
                       const std::function<void(Settings&)>& adjust = {});

/// Throws a LimitError if the back end cannot run it. Nothing is compiled or computed.
void require_runnable(Backend& backend, const Workload& workload);

/// The reference's answer for a workload, with a pulsar in it so that there are peaks to check.
class WorkloadOracle {
 public:
  WorkloadOracle(const Workload& workload, int threads);

  [[nodiscard]] Validation validate(Backend& backend, const MachineSettings& variant) const;

 private:
  std::optional<ConditioningOracle> conditioned_;
  std::optional<Oracle> series_;
  std::optional<SpectraOracle> spectra_;
  std::optional<LadderOracle> ladder_;
};

/// Times are in seconds, for one series.
struct Timing {
  double median = 0;  // by the host's clock, from samples on the device to peaks on the host
  double least = 0;
  double greatest = 0;
  double on_device = 0;  // the median sum of device events; 0 for back ends that have none
  double upload = 0;

  Count trials = 0;  // periods, or else DMs
  Count work = 0;    // folded bins or additions
  Count batch = 0;
  Count repeats = 0;
  std::vector<StageTime> stages;  // means over the repeats, for one series
};

/// Conditions and searches noise, or searches it for bursts, or dedisperses cleaned spectra,
/// `repeats` times after warming up.
Timing time_workload(Backend& backend, const Workload& workload, Count repeats, int threads);

}  // namespace pleat
