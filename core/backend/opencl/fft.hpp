#pragma once

#include <vector>

#include "backend/opencl/runtime/device.hpp"

// The host side of fft.cl.
namespace pleat::opencl {

constexpr Count kFftPointsInItem = 16;

struct FftPass {
  Count done = 1;  // the length of the transforms that it joins
  int bits = 0;
};

/// As few as may be, for a power of two from 16 up.
inline std::vector<FftPass> fft_passes(Count size) {
  constexpr int kMostBits = 8;
  std::vector<FftPass> passes;
  for (Count done = 1; done < size; done <<= passes.back().bits) {
    const int left = ceil_log2(size / done);
    passes.push_back({done, static_cast<int>(ceil_div(left, ceil_div(left, kMostBits)))});
  }
  return passes;
}

/// The largest whose tile fits the device's local memory.
inline Count fft_group(const DeviceInfo& device) {
  const Count points = device.local_bytes / bytes_of<cl_float2>(1);
  return fitting_group(device, std::min<Count>(256, (points - 256) / kFftPointsInItem));
}

}  // namespace pleat::opencl
