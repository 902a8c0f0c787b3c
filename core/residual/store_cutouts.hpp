#pragma once

#include "backend/dedisperser.hpp"
#include "pulses/cutout.hpp"

namespace pleat {

std::vector<Cutout> cut_store(Dedisperser& store, const StoreLayout& layout,
                              const SeriesHeader& header, std::span<const CutoutRequest> requests);

}  // namespace pleat
