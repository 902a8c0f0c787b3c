#pragma once

#include <future>

#include "residual/residual.hpp"

namespace pleat {

/// The supplies whose hum a filterbank has at DM 0, where hum is strongest. Its other series are
/// searched for no others. The residual is free again on return, while the host goes on.
std::shared_future<std::vector<Mains>> find_hum(const Residual& loaded);

}  // namespace pleat
