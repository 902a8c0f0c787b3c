#pragma once

#include "backend/opencl/method.hpp"

namespace pleat::opencl {

// For ranges that share one spectrum.

/// Of the screen. Peaks are always polished in single precision.
Precision fourier_precision(const Plan& plan, const DeviceInfo& device);

Needs fourier_needs(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count slots);

std::unique_ptr<SearchMethod> make_fourier_search(const Resources& resources);

}  // namespace pleat::opencl
