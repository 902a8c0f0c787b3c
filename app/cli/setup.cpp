#include "setup.hpp"

#include <algorithm>
#include <map>

#include "base/log.hpp"
#include "config/config.hpp"
#include "config/key_uses.hpp"
#include "formats/readers.hpp"
#include "results/results_folder.hpp"

namespace pleat::app {
namespace {

void apply_range_flags(Settings& settings, const Options& options) {
  if (!options.period.empty()) {
    if (settings.ranges.size() > 1) settings.ranges = {RangeSettings{}};
    settings.ranges.front().period =
        naming_file("--period", [&] { return parse_period(options.period); });
  }
  if (options.bins.empty()) return;
  if (settings.method == Method::direct) {
    throw InputError(
        "--bins is for the fourier and ffa methods; direct profiles have one bin for each sample");
  }
  if (settings.ranges.size() > 1) {
    throw InputError("--bins is for one range; give --period too, or set bins in the config");
  }
  settings.ranges.front().bins = naming_file("--bins", [&] { return parse_bins(options.bins); });
}

/// What messages and the default folder are named after.
std::string first_input(const Options& options) {
  return options.files.empty() ? options.observations : options.files.front();
}

/// The keys that the command line itself sets, each by the words that set it.
std::map<std::string, std::string> given_keys(const Options& options) {
  std::map<std::string, std::string> keys;
  for (const std::string& own : options.overrides) keys[key_of_override(own)] = "--set " + own;
  for (const KeyFlag& own : options.key_flags) keys[own.key] = own.flag;
  return keys;
}

/// False if that is not sure, as for a list or a file that cannot be read.
bool has_only_series(const Options& options) {
  const auto has_channels = [&](const std::string& file) {
    return is_channelised(file, options.input);
  };
  if (options.files.empty() || std::ranges::any_of(options.files, has_channels)) return false;
  try {
    open_series(options.files.front(), suited_to(options.input, {}));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void refuse_keys_of_other_commands(const Options& options) {
  for (const std::string& assignment : options.overrides) {
    naming_file("--set " + assignment, [&] {
      if (assignment.find('=') == std::string::npos) throw InputError("expected KEY=VALUE");
      require_read_by(options.command, key_of_override(assignment));
    });
  }
}

void refuse_idle_keys(const Options& options, const Settings& settings, std::string_view backend) {
  const auto given = given_keys(options);
  for (const ConfigKey& key : config_keys()) {
    // A default asks for nothing.
    if (!given.contains(key.name) || key.get(settings) == key.get({})) continue;
    const std::string& words = given.at(key.name);
    if (const auto method = lacking_method(key.use.need, settings))
      throw InputError("{} does nothing without {}", words, *method);
    if (key.use.need == Need::filterbank && has_only_series(options)) {
      throw InputError("{}: is a series, and {} is for channelised data", options.files.front(),
                       words);
    }
    // One script may run on machines with a GPU and without.
    if (!suits_backend(key.use.need, backend))
      log::warning("the {} back end does not use {}", backend, key.name);
  }
}

Configured configure(const Session& session, const Options& options,
                     const std::optional<Destination>& destination) {
  Configured configured = session.configure(from_options(options), destination);
  refuse_idle_keys(options, configured.settings, session.backend().name());
  return configured;
}

Configure from_options(const Options& options) {
  return [&options](Settings& settings) {
    with_configs(options.configs, options.overrides)(settings);
    for (const KeyFlag& flag : options.key_flags) {
      // A resumed search has the earlier one's settings already.
      if (flag.key == "clean.whiten" && settings.clean.whiten && !options.resume)
        throw InputError(
            "--whiten would do nothing, as red noise is allowed for unasked; leave it out");
      naming_file(flag.flag, [&] { find_config_key(flag.key).set(settings, flag.value); });
    }
    if (!options.zap.empty()) settings.clean.zap = options.zap;
    if (options.files.empty() && options.observations.empty()) return;
    naming_file(first_input(options), [&] { apply_range_flags(settings, options); });
  };
}

Destination destination_of(const Options& options) {
  Destination destination{
      .folder = options.output, .shard = options.shard, .periodograms = options.periodogram};
  if (options.overwrite) destination.earlier = EarlierWork::replace;
  if (options.resume) destination.earlier = EarlierWork::resume;
  if (destination.folder.empty()) {
    destination.folder = options.resume
                             ? latest_results_folder(first_input(options))
                             : default_results_folder(first_input(options), options.overwrite);
  }
  return destination;
}

}  // namespace pleat::app
