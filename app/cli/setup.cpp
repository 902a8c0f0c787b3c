#include "setup.hpp"

#include "config/config_keys.hpp"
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

}  // namespace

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
    if (options.force) settings.direct.max_additions = 0;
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
