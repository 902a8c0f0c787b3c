#pragma once

#include "backend/burst_finder.hpp"
#include "backend/opencl/runtime/device.hpp"

namespace pleat::opencl {

/// For jobs with these settings and this timeline. Keeps a reference to the device.
std::unique_ptr<BurstFinder> make_device_ladder(Device& device, const OpenclSettings& settings,
                                                Timeline* timeline);

}  // namespace pleat::opencl
