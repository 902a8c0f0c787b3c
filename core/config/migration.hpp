#pragma once

#include <map>
#include <set>
#include <string>

#include "model/settings.hpp"

// All that is known of the settings of releases before 0.3.0. They had a key `plain`, which
// score.scale=riptide implied, in place of the keys of that preset.
namespace pleat {

/// Throws an InputError that gives the upgrade step, if only configs may still have this key.
void refuse_retired_key(const std::string& name);

/// Is given the keys of a config, in lower case, before any is applied. Sets what they implied, and
/// returns those that are then to be passed over.
std::set<std::string> migrate_keys(const std::map<std::string, std::string>& given,
                                   Settings& settings);

/// The settings that a run of any release stored as this text.
Settings stored_settings(const std::string& text);

}  // namespace pleat
