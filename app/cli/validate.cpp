#include <fmt/ranges.h>

#include <set>

#include "config/key_uses.hpp"
#include "printing.hpp"
#include "setup.hpp"
#include "verify/observation_check.hpp"

namespace pleat::app {

namespace {

/// The keys for kernels that did not run, where they have been changed.
std::vector<std::string> unused_keys(const Observation& observation, const std::string& backend) {
  const Settings& settings = observation.settings;
  std::set<std::string> idle{"bursts", "dedisperse", "direct", "ffa", "fourier"};
  if (observation.bursts) idle.erase("bursts");
  if (observation.is_filterbank()) idle.erase("dedisperse");
  for (const ScheduledGroup& group : observation.groups) {
    for (const SearchedRange& range : group.described) idle.erase(method_name(range.method));
  }
  const auto is_used = [&](const ConfigKey& key) {
    return suits_backend(key.use.need, backend) &&
           std::ranges::none_of(idle, [&](const std::string& kernels) {
             return key.name.starts_with("opencl." + kernels + ".");
           });
  };
  std::vector<std::string> keys;
  for (const ConfigKey& key : config_keys()) {
    if (!is_used(key) && key.get(settings) != key.get(Settings())) keys.push_back(key.name);
  }
  return keys;
}

}  // namespace

int validate(const Options& options) {
  Session session(options.backend);
  Backend& backend = session.backend();
  const Configured configured = configure(session, options);
  const Observation observation = observe(options.inputs(), {configured.settings});
  const Validation validation = validate_observation(observation, backend, session.threads());
  const std::vector<std::string> unused = unused_keys(observation, backend.name());

  if (options.json) {
    Json json{{"backend", backend.name()}, {"device", backend.device()}, {"unused_keys", unused}};
    json.update(validation_json(validation));
    print_json(json);
  } else {
    print_validation(validation);
    if (!session.device()) {
      fmt::print(
          "checked: the {} back end only. No OpenCL kernel ran, so no opencl.* key was used; "
          "--backend opencl checks those\n",
          backend.name());
    }
    if (!unused.empty())
      fmt::print("not checked, as they were not used: {}\n", fmt::join(unused, ", "));
  }
  return validation.passed() ? kSuccess : kFailure;
}

}  // namespace pleat::app
