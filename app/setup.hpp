#pragma once

#include "commands.hpp"

namespace pleat::app {

/// Chooses the back end, and says which it is.
ChosenBackend open_backend(const BackendRequest& request);

/// The defaults, then what is tuned for the device.
Settings device_settings(const ChosenBackend& chosen);

/// Config files, then --set, then the other flags.
Settings with_options(Settings settings, const Options& options);

}  // namespace pleat::app
