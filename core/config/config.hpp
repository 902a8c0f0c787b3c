#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "model/settings.hpp"

// Every failure here is an InputError that names the file, the line and the cause.
namespace pleat {

/// `source` is a built-in preset's name or a YAML file's path. The file may be one for riptide's
/// rffa; what cannot be honoured of it is logged.
void apply_config(Settings& settings, const std::string& source);

/// `name` is for messages.
void apply_config_text(Settings& settings, const std::string& text, const std::string& name);

/// From KEY=VALUE.
void apply_override(Settings& settings, const std::string& assignment);
/// In lower case.
std::string key_of_override(const std::string& assignment);

/// Where `pleat tune` leaves a device's settings. Empty if the user has no home.
std::filesystem::path tuned_config_path(const std::string& device_name);

/// Applies the user's tuned settings for a device, or else the built-in ones for it or for its
/// maker's GPUs. Returns which, if any. `gpu_vendor` is empty for other devices.
std::optional<std::string> apply_device_config(Settings& settings, const std::string& device_name,
                                               const std::string& gpu_vendor);

/// A config that gives these settings, with only the keys that start with `prefix`.
std::string config_text(const Settings& settings, std::string_view prefix = "");

/// The variants that `pleat tune` tries.
struct TuningSpace {
  struct Axis {
    std::string key;
    std::vector<std::string> values;
  };
  std::vector<std::string> workloads;
  std::vector<Axis> axes;
};

/// `source` is a built-in space's name or a YAML file's path.
TuningSpace load_tuning_space(const std::string& source);

}  // namespace pleat
