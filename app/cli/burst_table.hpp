#pragma once

#include "model/findings.hpp"

namespace pleat::app {

/// The best unflagged ones. Nothing if bursts were not searched for.
void print_bursts(const Findings& findings);

}  // namespace pleat::app
