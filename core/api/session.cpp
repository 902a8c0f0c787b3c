#include "api/session.hpp"

#include <fmt/ranges.h>

#include "backend/cpu/cpu_backend.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "formats/lists/par_file.hpp"
#include "formats/lists/template_file.hpp"
#include "formats/readers.hpp"
#include "results/results_folder.hpp"
#include "survey/stack/stacking.hpp"
#include "verify/completeness/campaign.hpp"

namespace pleat {
namespace {

constexpr int kMostSessionThreads = 4096;

BackendRequest checked_request(BackendRequest request) {
  const std::string& name = request.name;
  if (name != "auto" && name != "opencl" && name != "cpu" && name != "reference") {
    throw InputError("the back end '{}' is not one of auto, opencl, cpu, reference", name);
  }
  if (request.threads < 0 || request.threads > kMostSessionThreads) {
    throw InputError("threads is {}; it must be from 1 to {}, or 0 for all cores", request.threads,
                     kMostSessionThreads);
  }
  if (request.threads == 0) request.threads = default_threads();
  return request;
}

/// The makers' settings are for their own drivers, which allow what those ask for.
std::string gpu_vendor(const DeviceInfo& device) {
  const bool is_mesa = device.platform == "rusticl" || device.platform == "Clover";
  const bool lacks_ptx = device.vendor.starts_with("NVIDIA") && device.nvidia_generation < 5;
  return device.is_gpu && device.max_group >= 256 && !is_mesa && !lacks_ptx ? device.vendor : "";
}

class PeriodogramCollector : public TrialSink {
 public:
  explicit PeriodogramCollector(const Observation& observation) : observation_(observation) {}

  void take(const TrialResult& result) override {
    if (!result.failure.empty()) throw InputError("{}", result.failure);
    const Plan plan = observation_.plan_of(group_of(observation_, result.key));
    for (Count range = 0; range < std::ssize(plan.ranges); ++range) {
      const PeriodogramAxes axes(plan, range);
      by_range[plan.ranges[range].range.number] = {axes.periods(), axes.bins(), axes.widths(),
                                                   result.periodograms[range]};
    }
  }

  std::map<Count, RangePeriodogram> by_range;

 private:
  const Observation& observation_;
};

/// What the user does not set is as it was in the earlier run, whatever the defaults have become.
/// How the work is laid out is for today's machine to say.
Settings going_on_from(const Settings& earlier, const Settings& device,
                       const Configure& configure) {
  Settings settings = earlier;
  MachineSettings& machine = settings.machine = device.machine;
  if (!machine.cpu.precision) machine.cpu.precision = earlier.machine.cpu.precision;
  if (!machine.opencl.ffa.precision)
    machine.opencl.ffa.precision = earlier.machine.opencl.ffa.precision;
  if (!machine.opencl.fourier.precision)
    machine.opencl.fourier.precision = earlier.machine.opencl.fourier.precision;
  configure(settings);
  return settings;
}

bool are_channelised(const Inputs& inputs) {
  const auto* files = std::get_if<InputFiles>(&inputs);
  if (files == nullptr) return !std::holds_alternative<std::vector<SeriesHeader>>(inputs);
  return !files->paths.empty() && is_channelised(files->paths.front(), files->options);
}

SearchJob job_for(const Configured& configured, const Watchers& watchers) {
  return {.machines = configured.machines,
          .timeline = watchers.timeline,
          .progress = watchers.progress};
}

}  // namespace

Configure with_configs(std::vector<std::string> configs, std::vector<std::string> overrides) {
  return [configs = std::move(configs), overrides = std::move(overrides)](Settings& settings) {
    for (const std::string& config : configs) apply_config(settings, config);
    for (const std::string& assignment : overrides) apply_override(settings, assignment);
  };
}

Session::Session(BackendRequest request)
    : request_(checked_request(std::move(request))),
      chosen_(choose_backends(request_)),
      checker_(make_cpu_backend(1)),
      engine_(request_.threads) {
  bool are_alike = true;
  for (const ChosenBackend& chosen : chosen_) {
    log::info("back end: {} ({})", chosen.backend->name(), chosen.backend->device());
    engine_.add(*chosen.backend, chosen.device ? checker_.get() : nullptr);
    are_alike &= chosen.backend->device() == backend().device();
  }
  if (!are_alike)
    log::warning("the devices are not alike, so results may differ by rounding from run to run");
}

std::string Session::device_names() const {
  std::string names;
  for (const ChosenBackend& chosen : chosen_)
    names += (names.empty() ? "" : ", ") + chosen.backend->device();
  return names;
}

Configured Session::configure(const Configure& configure,
                              const std::optional<Destination>& destination) const {
  const bool resumes = destination && destination->earlier == EarlierWork::resume;
  const std::optional<Settings> earlier =
      resumes ? earlier_settings(destination->folder) : std::nullopt;
  Configured configured;
  for (const ChosenBackend& chosen : chosen_) {
    Settings settings;
    const auto source = chosen.device ? apply_device_config(settings, chosen.device->name,
                                                            gpu_vendor(*chosen.device))
                                      : std::nullopt;
    if (source) log::info("kernel settings: {}", *source);
    const Settings of_device = settings;
    configure(settings);
    if (earlier) {
      const Settings asked = std::exchange(settings, going_on_from(*earlier, of_device, configure));
      if (const auto kept = differing_keys(asked, settings);
          !kept.empty() && configured.machines.empty())
        log::info("as in the earlier run: {}", fmt::join(kept, ", "));
    }
    if (configured.machines.empty()) configured.settings = settings;
    configured.machines.push_back(settings.machine);
  }
  return configured;
}

StoredResults Session::search(const Inputs& inputs, const Configured& configured,
                              const std::optional<Destination>& destination,
                              const Watchers& watchers) {
  const Settings& settings = configured.settings;
  if (!destination) {
    return with_provenance(
        pleat::search(observe(inputs, {settings}), engine_, job_for(configured, watchers)),
        settings);
  }
  const auto* files = std::get_if<InputFiles>(&inputs);
  StoredSearch request = stored_search(files != nullptr ? files->options : InputOptions(),
                                       configured, *destination, watchers);
  request.is_last = destination->is_last;
  return with_provenance(search_into(destination->folder, inputs, request, engine_),
                         request.settings);
}

std::vector<ObservationRow> Session::search_list(const std::string& list, const InputOptions& input,
                                                 const Configured& configured,
                                                 const Destination& destination,
                                                 const Watchers& watchers) {
  return pleat::search_list(destination.folder, list,
                            stored_search(input, configured, destination, watchers), engine_);
}

std::vector<RangePeriodogram> Session::periodograms(const Inputs& inputs,
                                                    const Configured& configured,
                                                    const Watchers& watchers) {
  const Observation observation = observe(inputs, {configured.settings});
  const auto is_single = [](const RangeGroup& group) { return group.trials() == 1; };
  if (observation.inputs.size() != 1 || !std::ranges::all_of(observation.groups, is_single)) {
    throw InputError("{}: a periodogram is of one series, at one DM and one acceleration",
                     observation.files.front());
  }
  PeriodogramCollector collector(observation);
  SearchJob job = job_for(configured, watchers);
  job.periodograms = true;
  job.sinks = {&collector};
  Pipeline pipeline(observation, engine_, std::move(job));
  Residual loaded = pipeline.load();
  pipeline.scan(loaded.without(pipeline.model(loaded).subtraction), {});

  std::vector<RangePeriodogram> periodograms;
  periodograms.reserve(collector.by_range.size());
  for (auto& [range, periodogram] : collector.by_range)
    periodograms.push_back(std::move(periodogram));
  return periodograms;
}

StoredResults Session::fold(const Inputs& inputs, Settings settings, const FoldWishes& wishes,
                            const std::optional<Destination>& destination) {
  const std::optional<double>& period = wishes.period;
  ToaRequest toas{wishes.toas};
  if (toas.count < 0 || toas.count > kMostToas)
    throw InputError("{} arrival times were asked for; the most is {}", toas.count, kMostToas);
  if (!wishes.template_file.empty()) {
    if (toas.count == 0) throw InputError("a template is for arrival times; say how many");
    toas.standard = read_template_file(wishes.template_file);
  }
  std::optional<TimingModel> ephemeris;
  if (!settings.par.empty()) ephemeris = read_par_file(settings.par);
  if (!period && !(ephemeris && ephemeris->f0 > 0))
    throw InputError("give the period to fold at, or an ephemeris that has F0 or P0");
  if (ephemeris && period) ephemeris = without_spin(*ephemeris);
  if (ephemeris && ephemeris->dm && are_channelised(inputs)) {
    if (!settings.dm) settings.dm = {*ephemeris->dm, *ephemeris->dm};
    ephemeris->dm = settings.dm->min;
  }

  std::optional<ResultsFolder> folder;
  if (destination)
    folder.emplace(destination->folder, settings, destination->earlier != EarlierWork::refuse,
                   false);
  StoredResults results = with_provenance(
      pleat::fold(inputs, settings, {period, ephemeris, wishes.is_fixed, std::move(toas)}, engine_),
      settings);
  if (folder) folder->publish(results.findings, results.provenance, nullptr);
  return results;
}

StoredResults Session::stack(const std::vector<InputFiles>& epochs, const Configured& configured,
                             const Destination& destination, const Watchers& watchers) {
  const StoredSearch request =
      stored_search(epochs.at(0).options, configured, destination, watchers);
  return with_provenance(stack_into(destination.folder, epochs, request, engine_),
                         request.settings);
}

completeness::Map Session::measure_completeness(const Inputs& inputs, const Configured& configured,
                                                const Destination& destination,
                                                const Watchers& watchers,
                                                std::optional<Count> rounds,
                                                std::optional<double> sefd) {
  for (const std::string_view name : {std::string_view("results.h5"), kJournalFile}) {
    if (holds_file(destination.folder, name))
      throw InputError("{}: holds the results of a search; give another folder",
                       destination.folder);
  }
  const FolderLock lock(destination.folder, result_files().single);
  FileSet files(destination.folder, result_files(), destination.earlier != EarlierWork::refuse);

  const Observation observation = observe(inputs, {configured.settings});
  completeness::Map map{observation.file_of(observation.groups.front().series.front())};
  if (sefd) {
    map.flux_unit = completeness::flux_unit_of(
        observation.inputs[observation.groups.front().series.front()].value(), *sefd);
  }
  map.cells = completeness::measure(observation, engine_, job_for(configured, watchers), rounds);
  for (const auto& [series, reason] : observation.failures)
    map.skipped.push_back({observation.file_of(series), reason});
  files.file("completeness.csv").append(completeness::map_csv(map));
  files.file("report.html").append(completeness::map_html(map));
  files.publish();
  return map;
}

void Session::make_series(const Observation& observation, const SeriesSink& sink) {
  pleat::make_series(observation, engine_, sink);
}

StoredSearch Session::stored_search(const InputOptions& input, const Configured& configured,
                                    const Destination& destination,
                                    const Watchers& watchers) const {
  RunSetup setup{.input = input,
                 .periodograms = destination.periodograms,
                 .backend = backend().name(),
                 .device = device_names()};
  if (!destination.shard.empty()) setup.shard = parse_shard(destination.shard);
  return {configured.settings, complete_setup(setup, configured.settings), destination.earlier,
          job_for(configured, watchers)};
}

StoredResults Session::with_provenance(Findings findings, const Settings& settings) const {
  // The results may outlive samples that are in the caller's memory.
  for (std::optional<SeriesHeader>& header : findings.inputs) {
    if (!header) continue;
    header->load = nullptr;
    header->points.reset();
  }
  return {std::move(findings), {config_text(settings), backend().name(), device_names()}};
}

}  // namespace pleat
