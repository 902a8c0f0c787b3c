#pragma once

#include <memory>

#include "backend/dedisperser.hpp"
#include "backend/opencl/runtime/device.hpp"

namespace pleat::opencl {

std::vector<CellStatistics> measure_cells(Device& device, const SpectraJob& job, Count block);

std::unique_ptr<Dedisperser> make_dedisperser(Device& device, const SpectraJob& job,
                                              const Cleaning& cleaning, const StoreWindow& window);

}  // namespace pleat::opencl
