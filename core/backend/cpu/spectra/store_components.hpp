#pragma once

#include <cstdint>

#include "plan/store_layout.hpp"

namespace pleat::cpu {

/// Adds `sign` times the model's counts to these samples of one window of the store, whose rows lie
/// `pitch` apart. `places` are for the window's first sample.
void add_model(const Components& model, std::span<const ComponentPlace> places, int sign,
               Interval samples, std::int16_t* store, Count pitch);

}  // namespace pleat::cpu
