#include "config/migration.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "config/config.hpp"
#include "config/config_keys.hpp"

namespace pleat {
namespace {

struct RetiredKey {
  const char* name;
  const char* step;
  bool is_passed_over;  // in a config, as it changed results only by rounding
};

constexpr RetiredKey kRetiredKeys[] = {
    {"opencl.ffa.general_levels", "set opencl.ffa.pass_levels, which that kernel follows up to 3",
     true},
    {"opencl.fourier.instructions",
     "leave it out, or set opencl.fourier.precision=single to do without assembly code", true},
    {"reach.turns", "give the longest period with --period MIN:MAX", false},
    {"reach.dm", "give the highest DM with --dm 0:MAX", false}};

}  // namespace

void refuse_retired_key(const std::string& name) {
  for (const RetiredKey& key : kRetiredKeys) {
    if (name == key.name) throw InputError("the key {} has been removed; {}", name, key.step);
  }
}

std::set<std::string> migrate_keys(const std::map<std::string, std::string>& given,
                                   Settings& settings) {
  const auto is = [&](const std::string& key, std::string_view word) {
    return given.contains(key) && lowercase(std::string(trim(given.at(key)))) == word;
  };
  std::set<std::string> done{"plain"};
  for (const RetiredKey& key : kRetiredKeys) {
    if (key.is_passed_over) done.insert(key.name);
  }
  for (const char* key : {"clean.mend", "clean.whiten"}) {
    if (is(key, "auto")) done.insert(key);
  }

  const bool is_named = given.contains("plain") && !is("plain", "auto");
  const bool is_plain = is_named
                            ? naming_file("plain", [&] { return parse_switch(given.at("plain")); })
                            : is("score.scale", "riptide") && !given.contains("period_grid");
  if (!is_plain && !(is_named && settings.period_grid == PeriodGrid::riptide)) return done;

  // Keys that have been set are still obeyed, and the precision was no part of it.
  Settings preset;
  apply_config(preset, "plain");
  preset.machine = {};
  for (const ConfigKey& key : config_keys()) {
    const std::string from = key.get(is_plain ? Settings() : preset);
    const std::string to = key.get(is_plain ? preset : Settings());
    if (from == to) continue;
    if (key.get(settings) == from) key.set(settings, to);
    if (is_plain && (is(key.name, "auto") || key.name.starts_with("subtract.")))
      done.insert(key.name);
  }
  return done;
}

Settings stored_settings(const std::string& text) {
  Settings settings;
  if (text.find("\nplain: ") == std::string::npos &&
      text.find("\nperiod_grid: ") == std::string::npos)
    apply_config(settings, "plain");  // the only search of 0.1.0
  settings.barycentre = false;
  if (text.find("\nreach.period: ") == std::string::npos) settings.reach = {.turns = 3, .dm = 1000};
  settings.dedisperse.spectral_index = 0;
  settings.bursts.search = false;
  apply_config_text(settings, text, "the saved settings");
  return settings;
}

}  // namespace pleat
