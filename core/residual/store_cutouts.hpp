#pragma once

#include "backend/dedisperser.hpp"
#include "pulses/cutout.hpp"

namespace pleat {

/// `channel_width` is in MHz.
std::vector<Cutout> cut_store(Dedisperser& store, const StoreLayout& layout, double channel_width,
                              std::span<const CutoutRequest> requests);

}  // namespace pleat
