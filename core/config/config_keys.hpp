#pragma once

#include <functional>
#include <string>
#include <vector>

#include "model/settings.hpp"

namespace pleat {

/// The part of the work that reads a key. key_uses.cpp says which commands do which parts.
enum class Part {
  input,     // choosing and making series from the user's data
  cleaning,  // of any series, simulated ones too
  look,
  series,  // that are searched or written: the steps between them, and their whitening
  frame,   // the source's motion, and ours
  scan,
  bursts,
  stack,
  sifting,
  naming,
  folding,
  follow_up,  // of one observation's candidates
  report,
  machine,
  earlier,  // only the stored settings of a run that an earlier release began
};

/// What else must be so for a key to do anything.
enum class Need { nothing, filterbank, tree, direct, raw_power, refinement, opencl, cpu };

struct KeyUse {
  Part part;
  Need need = Need::nothing;
};

/// A setting that holds one value.
struct ConfigKey {
  std::string name;
  KeyUse use;
  /// Throws an InputError that says what the value may be.
  std::function<void(Settings&, std::string_view)> set;
  /// As YAML.
  std::function<std::string(const Settings&)> get;
  char separator = ':';  // that `set` expects between the items of a list
};

const std::vector<ConfigKey>& config_keys();

/// Throws an InputError that names the nearest valid key.
const ConfigKey& find_config_key(const std::string& name);

/// Throws the InputError for a key that is not among `valid`.
[[noreturn]] void refuse_unknown_key(const std::string& name,
                                     const std::vector<std::string>& valid);

/// From MIN:MAX.
Bounds<double> parse_period(std::string_view text);
Bounds<Count> parse_bins(std::string_view text);

bool parse_switch(std::string_view text);
/// Throws an InputError unless the text is a number within `allowed`.
double parse_within(std::string_view text, Bounds<double> allowed);

}  // namespace pleat
