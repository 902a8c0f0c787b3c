#include "config/config.hpp"

#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "base/embedded.hpp"
#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/user_folders.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/config_keys.hpp"
#include "config/migration.hpp"
#include "config/rffa_config.hpp"

namespace pleat {
namespace {

constexpr int kConfigVersion = 1;
constexpr Count kLongestConfig = kMebibyte;

/// An error that already says where it lies.
class LocatedError : public InputError {
 public:
  using InputError::InputError;
};

using Visit = std::function<void(const std::string& key, const YAML::Node& value)>;

/// A map's own entries, and then those that it takes from another with `<<: *anchor`.
std::vector<std::pair<YAML::Node, YAML::Node>> entries_of(const YAML::Node& map, int depth = 0) {
  std::vector<std::pair<YAML::Node, YAML::Node>> entries;
  std::optional<YAML::Node> base;
  std::set<std::string> own;
  for (const auto& entry : map) {
    if (entry.first.Scalar() == "<<" && entry.second.IsMap() && !base && depth < 100) {
      base.emplace(entry.second);
    } else {
      entries.emplace_back(entry.first, entry.second);
      own.insert(entry.first.Scalar());
    }
  }
  if (!base) return entries;
  for (const auto& entry : entries_of(*base, depth + 1)) {
    if (!own.contains(entry.first.Scalar())) entries.push_back(entry);
  }
  return entries;
}

/// Reads YAML maps, whose keys may be nested or joined by dots, in any letter case.
class Reader {
 public:
  explicit Reader(std::string name) : name_(std::move(name)) {}

  [[nodiscard]] YAML::Node parse(const std::string& text) const {
    try {
      const std::vector<YAML::Node> documents = YAML::LoadAll(text);
      if (documents.size() > 1 && !documents[1].IsNull()) {
        throw LocatedError("{}: holds several YAML documents; join them", name_);
      }
      return documents.empty() ? YAML::Node() : documents.front();
    } catch (const YAML::Exception& error) {
      throw LocatedError("{}, line {}: not valid YAML: {}", name_, error.mark.line + 1, error.msg);
    }
  }

  void walk(const YAML::Node& map, const Visit& visit) const {
    std::set<std::string> seen;
    if (!map.IsNull()) walk(map, "", seen, visit);
  }

  /// Runs `work`, and gives the node's line to any InputError that has none yet.
  void at(const YAML::Node& node, const std::function<void()>& work) const {
    try {
      work();
    } catch (const LocatedError&) {
      throw;
    } catch (const InputError& error) {
      throw LocatedError("{}, line {}: {}", name_, node.Mark().line + 1, error.what());
    }
  }

 private:
  void walk(const YAML::Node& map, const std::string& prefix, std::set<std::string>& seen,
            const Visit& visit) const {
    if (!map.IsMap() || prefix.size() > 100) {
      throw LocatedError("{}, line {}: expected lines of the form 'key: value'", name_,
                         map.Mark().line + 1);
    }
    for (const auto& entry : entries_of(map)) {
      const std::string key = prefix + lowercase(entry.first.Scalar());
      at(entry.first, [&] {
        if (entry.second.IsMap()) {
          walk(entry.second, key + ".", seen, visit);
        } else if (seen.insert(key).second) {
          visit(key, entry.second);
        } else {
          throw InputError("'{}' is given twice", key);
        }
      });
    }
  }

  std::string name_;
};

std::vector<std::string> scalars(const YAML::Node& value) {
  if (!value.IsSequence()) return {value.Scalar()};
  std::vector<std::string> items;
  for (const auto& item : value) items.push_back(item.Scalar());
  return items;
}

/// Both [MIN, MAX] and MIN:MAX give the latter.
std::string joined(const YAML::Node& value, char separator = ':') {
  return fmt::format("{}", fmt::join(scalars(value), std::string(1, separator)));
}

void set_key(Settings& settings, const std::string& name, const std::string& value) {
  const ConfigKey& key = find_config_key(name);
  naming_file(name, [&] { key.set(settings, value); });
}

void check_version(const YAML::Node& value) {
  if (parse_number(value.Scalar()) != kConfigVersion) {
    throw InputError("this pleat reads version {}, not '{}'", kConfigVersion, value.Scalar());
  }
}

std::vector<RangeSettings> read_ranges(const Reader& reader, const YAML::Node& list) {
  if (!list.IsSequence() || list.size() == 0) {
    throw InputError("ranges must be a list such as [{{period: [0.5, 2], bins: [480, 520]}}]");
  }
  std::vector<RangeSettings> ranges;
  for (const auto& item : list) {
    RangeSettings& range = ranges.emplace_back();
    reader.walk(item, [&](const std::string& key, const YAML::Node& value) {
      if (key == "period") {
        range.period = parse_period(joined(value));
      } else if (key == "bins") {
        range.bins = parse_bins(joined(value));
      } else if (key == "detrend.width") {
        Settings own;
        set_key(own, key, joined(value));
        range.detrend_width = own.detrend_width;
      } else {
        refuse_unknown_key(key, {"period", "bins", "detrend.width"});
      }
    });
  }
  return ranges;
}

/// riptide's pipeline has ranges too, but theirs hold a section named ffa_search.
bool is_rffa_config(const YAML::Node& root) {
  if (!root.IsMap() || !root["ranges"] || !root["ranges"].IsSequence()) return false;
  const YAML::Node ranges = root["ranges"];
  return std::any_of(ranges.begin(), ranges.end(),
                     [](const YAML::Node& range) { return range.IsMap() && range["ffa_search"]; });
}

void apply_rffa_config(Settings& settings, const YAML::Node& root, const std::string& name) {
  const Reader reader(name);
  RffaConfig config;
  reader.walk(root, [&](const std::string& key, const YAML::Node& value) {
    if (key != "ranges") return config.read(key, joined(value));
    for (const auto& range : value) {
      reader.walk(range, [&](const std::string& inner, const YAML::Node& inner_value) {
        config.read_in_range(inner, joined(inner_value));
      });
      reader.at(range, [&] { config.end_range(); });
    }
  });
  migrate_keys({{"plain", "true"}}, settings);
  for (const std::string& warning : naming_file(name, [&] { return config.apply(settings); }))
    log::warning("{}: {}", name, warning);
}

bool is_section(const std::string& name) {
  return std::any_of(config_keys().begin(), config_keys().end(),
                     [&](const ConfigKey& key) { return key.name.starts_with(name + "."); });
}

/// A built-in file from a folder of configs/, or else the file that `source` names.
std::string text_of(const std::string& source, const std::string& folder) {
  const std::string prefix = "configs/" + folder + "/";
  const std::string_view built_in = embedded_text(prefix + lowercase(source) + ".yaml");
  if (!built_in.empty()) return std::string(built_in);
  if (!path_exists(source)) {
    std::string names;
    for (const EmbeddedFile& file : embedded_files()) {
      if (file.path.starts_with(prefix))
        names += " " + std::filesystem::path(file.path).stem().string();
    }
    throw InputError("{}: no such file, and not one of the built-in names:{}", source, names);
  }
  const InputFile file(source);
  if (file.size() > kLongestConfig) throw InputError("{}: over 1 MiB, so not a config", source);
  return file.head(kLongestConfig);
}

std::string file_name_for(const std::string& device_name) {
  std::string name;
  for (const char letter : lowercase(device_name)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.ends_with('-')) {
      name += '-';
    }
  }
  return name;
}

std::string range_text(const RangeSettings& range) {
  std::string text;
  if (range.period) text += fmt::format(", period: [{}, {}]", range.period->min, range.period->max);
  if (range.bins) text += fmt::format(", bins: [{}, {}]", range.bins->min, range.bins->max);
  if (range.detrend_width) text += fmt::format(", detrend.width: {}", *range.detrend_width);
  return fmt::format("  - {{{}}}\n", text.empty() ? text : text.substr(2));
}

}  // namespace

void apply_config(Settings& settings, const std::string& source) {
  apply_config_text(settings, text_of(source, "presets"), source);
}

void apply_config_text(Settings& settings, const std::string& text, const std::string& name) {
  const Reader reader(name);
  const YAML::Node root = reader.parse(text);
  if (is_rffa_config(root)) return apply_rffa_config(settings, root, name);
  std::map<std::string, std::string> given;
  reader.walk(
      root, [&](const std::string& key, const YAML::Node& value) { given[key] = value.Scalar(); });
  const std::set<std::string> done =
      naming_file(name, [&] { return migrate_keys(given, settings); });
  reader.walk(root, [&](const std::string& key, const YAML::Node& value) {
    if (done.contains(key)) return;
    if (key == "version") {
      check_version(value);
    } else if (key == "ranges") {
      settings.ranges = read_ranges(reader, value);
    } else if (!value.IsNull() || !is_section(key)) {
      set_key(settings, key, joined(value, find_config_key(key).separator));
    }
  });
}

std::string key_of_override(const std::string& assignment) {
  return lowercase(std::string(trim(split(assignment, "=").front())));
}

void apply_override(Settings& settings, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos) throw InputError("--set {}: expected KEY=VALUE", assignment);
  const std::string key = key_of_override(assignment);
  const std::string value = assignment.substr(equals + 1);
  if (key == "ranges") return apply_config_text(settings, "ranges: " + value, "--set ranges");
  naming_file("--set " + assignment, [&] {
    refuse_retired_key(key);
    if (!migrate_keys({{key, value}}, settings).contains(key)) set_key(settings, key, value);
  });
}

std::filesystem::path tuned_config_path(const std::string& device_name) {
  const auto folder = config_folder();
  return folder.empty() ? folder : folder / "devices" / (file_name_for(device_name) + ".yaml");
}

std::optional<std::string> apply_device_config(Settings& settings, const std::string& device_name,
                                               const std::string& gpu_vendor) {
  if (const auto tuned = tuned_config_path(device_name); path_exists(tuned)) {
    apply_config(settings, tuned);
    return tuned.string();
  }
  for (const EmbeddedFile& file : embedded_files()) {
    const std::string family = std::filesystem::path(file.path).stem();
    if (file.path.starts_with("configs/devices/") &&
        file_name_for(device_name).starts_with(family)) {
      apply_config_text(settings, std::string(file.text), std::string(file.path));
      return "built-in " + family;
    }
  }
  constexpr std::pair<const char*, const char*> kMakers[] = {
      {"nvidia", "nvidia"}, {"advanced micro", "amd"}, {"amd", "amd"}, {"intel", "intel"}};
  for (const auto& [vendor, maker] : kMakers) {
    if (!lowercase(gpu_vendor).starts_with(vendor)) continue;
    const std::string path = fmt::format("configs/devices/other-{}.yaml", maker);
    apply_config_text(settings, std::string(embedded_text(path)), path);
    return fmt::format("built-in other-{}, which are untimed; `pleat tune` may find faster ones",
                       maker);
  }
  return std::nullopt;
}

std::string config_text(const Settings& settings, std::string_view prefix) {
  std::string text = fmt::format("version: {}\n", kConfigVersion);
  if (prefix.empty()) {
    text += "ranges:\n";
    for (const RangeSettings& range : settings.ranges) text += range_text(range);
  }
  for (const ConfigKey& key : config_keys()) {
    if (key.use.part == Part::earlier && key.get(settings) == key.get({})) continue;
    if (key.name.starts_with(prefix)) text += fmt::format("{}: {}\n", key.name, key.get(settings));
  }
  return text;
}

TuningSpace load_tuning_space(const std::string& source) {
  const Reader reader(source);
  TuningSpace space;
  reader.walk(reader.parse(text_of(source, "tuning")), [&](const std::string& key,
                                                           const YAML::Node& value) {
    if (key == "version") {
      check_version(value);
    } else if (key == "workloads") {
      space.workloads = scalars(value);
    } else if (key.starts_with("space.")) {
      const auto& axis = space.axes.emplace_back(TuningSpace::Axis{key.substr(6), scalars(value)});
      refuse_retired_key(axis.key);
      Settings scratch;
      for (const std::string& one : axis.values) set_key(scratch, axis.key, one);
      if (!axis.key.starts_with("opencl.") || axis.values.empty()) {
        throw InputError("'{}' cannot be tuned: give an opencl key and a list of values", axis.key);
      }
    } else {
      refuse_unknown_key(key, {"version", "workloads", "space"});
    }
  });
  if (space.workloads.empty() || space.axes.empty()) {
    throw InputError("{}: a tuning space needs both 'workloads' and 'space'", source);
  }
  return space;
}

}  // namespace pleat
