#pragma once

#include "commands.hpp"

namespace pleat::app {

/// Config files, then --set, then the other flags.
Configure from_options(const Options& options);

// A config is shared between commands and inputs, so these refuse only flags and --set.
void refuse_keys_of_other_commands(const Options& options);
/// Those that are for another method or another kind of input. `settings` have them applied.
void refuse_idle_keys(const Options& options, const Settings& settings, std::string_view backend);

/// Session::configure with from_options, and then refuse_idle_keys.
Configured configure(const Session& session, const Options& options,
                     const std::optional<Destination>& destination = {});

/// The folder that -o names, or else one named after the input: a new one, unless told otherwise.
Destination destination_of(const Options& options);

}  // namespace pleat::app
