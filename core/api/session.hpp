#pragma once

#include "api/backend_choice.hpp"
#include "results/results_h5.hpp"
#include "search/estimate.hpp"
#include "search/named_series.hpp"
#include "survey/observation_lists.hpp"
#include "verify/completeness/map.hpp"

namespace pleat {

// What the command line, C++ and Python share.

/// Puts the user's wishes on top of a device's own settings.
using Configure = std::function<void(Settings&)>;

/// As -c and --set do, in that order.
Configure with_configs(std::vector<std::string> configs, std::vector<std::string> overrides);

/// The settings for a session's devices.
struct Configured {
  Settings settings;                      // on the first
  std::vector<MachineSettings> machines;  // by device
};

/// A folder that results are written to.
struct Destination {
  std::string folder;
  EarlierWork earlier = EarlierWork::refuse;
  std::string shard;  // I/N, or empty
  bool periodograms = false;
  bool is_last = false;  // no more work follows this search
};

/// Both may be empty.
struct Watchers {
  Timeline* timeline = nullptr;
  std::function<void(double)> progress;  // as SearchJob's
};

/// What `fold` is told beyond the settings.
struct FoldWishes {
  std::optional<double> period;  // seconds. Without one, the settings' ephemeris gives it
  bool is_fixed = false;
  Count toas = 0;
  std::string template_file;  // for those; may be empty
};

struct RangePeriodogram {
  std::vector<double> periods;
  std::vector<Count> bins;
  std::vector<Count> widths;
  Periodogram snr;
};

/// Back ends that stay open from call to call, with their last plans. For one caller at a time.
class Session {
 public:
  explicit Session(BackendRequest request);

  [[nodiscard]] int threads() const { return request_.threads; }
  /// The first, which does all but searches by itself.
  [[nodiscard]] Backend& backend() const { return *chosen_.front().backend; }
  [[nodiscard]] const std::optional<DeviceInfo>& device() const { return chosen_.front().device; }
  /// Of all, with commas between them.
  [[nodiscard]] std::string device_names() const;

  /// On top of the settings of the run that `destination` resumes, if it does.
  [[nodiscard]] Configured configure(const Configure& configure,
                                     const std::optional<Destination>& destination = {}) const;

  /// With a destination, work is saved as it is done, and the results are written there too.
  StoredResults search(const Inputs& inputs, const Configured& configured,
                       const std::optional<Destination>& destination = {},
                       const Watchers& watchers = {});
  /// `list` names a file with an observation on each line.
  std::vector<ObservationRow> search_list(const std::string& list, const InputOptions& input,
                                          const Configured& configured,
                                          const Destination& destination, const Watchers& watchers);
  /// By range. The observation must have one series and one acceleration.
  std::vector<RangePeriodogram> periodograms(const Inputs& inputs, const Configured& configured,
                                             const Watchers& watchers);
  StoredResults fold(const Inputs& inputs, Settings settings, const FoldWishes& wishes,
                     const std::optional<Destination>& destination = {});
  /// Each epoch is one observation.
  StoredResults stack(const std::vector<InputFiles>& epochs, const Configured& configured,
                      const Destination& destination, const Watchers& watchers);
  /// Writes completeness.csv and report.html. `sefd` is in Jy.
  completeness::Map measure_completeness(const Inputs& inputs, const Configured& configured,
                                         const Destination& destination, const Watchers& watchers,
                                         std::optional<Count> rounds, std::optional<double> sefd);
  /// The observation is opened for series only.
  void make_series(const Observation& observation, const SeriesSink& sink);

 private:
  [[nodiscard]] StoredSearch stored_search(const InputOptions& input, const Configured& configured,
                                           const Destination& destination,
                                           const Watchers& watchers) const;
  [[nodiscard]] StoredResults with_provenance(Findings findings, const Settings& settings) const;

  BackendRequest request_;
  std::vector<ChosenBackend> chosen_;
  std::unique_ptr<Backend> checker_;  // of OpenCL devices
  Engine engine_;
};

}  // namespace pleat
