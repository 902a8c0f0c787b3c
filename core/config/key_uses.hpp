#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/config_keys.hpp"

// Which command reads which key. These go by keys that are given one at a time, as a config is
// shared between commands.
namespace pleat {

/// `key` may be anything that --set takes. Throws an InputError if it is unknown.
KeyUse use_of_key(const std::string& key);

bool does_part(std::string_view command, Part part);

/// Throws an InputError that names the commands which do read it.
void require_read_by(std::string_view command, const std::string& key);

/// What the method of these settings lacks, as in "--method direct".
std::optional<std::string_view> lacking_method(Need need, const Settings& settings);

bool suits_backend(Need need, std::string_view backend);

}  // namespace pleat
