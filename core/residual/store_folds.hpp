#pragma once

#include "residual/residual.hpp"

namespace pleat {

/// Takes as many at a time as `room` bytes hold, since a window is read again for each lot.
void fold_store(Dedisperser& store, const StoreLayout& layout,
                std::span<const FoldRequest> requests, Count subbands, Count room,
                const Machine& machine, const CubeSink& sink);

}  // namespace pleat
