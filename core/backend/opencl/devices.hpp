#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

struct DeviceInfo {
  Count index = 0;  // across all platforms
  std::string name;
  std::string vendor;
  std::string platform;
  std::string driver;
  Count language = 0;  // the version of OpenCL C, such as 12 for 1.2
  bool is_gpu = false;
  bool is_processor = false;  // Oclgrind is both, and only one thread may use it at a time
  bool shares_host_memory = false;
  bool has_out_of_order_queue = false;
  Count compute_units = 0;
  Count global_bytes = 0;
  Count max_buffer_bytes = 0;
  Count local_bytes = 0;
  Count max_group = 0;          // work-items
  Count nvidia_generation = 0;  // the major compute capability; 0 for other vendors
  Count registers = 0;          // for each group; NVIDIA only
};

constexpr Count kLeastLanguage = 12;

/// Empty where no OpenCL driver is installed.
std::vector<DeviceInfo> list_devices();

/// Those that can compile the kernels come first, and then GPUs of their own memory, by their
/// compute units.
std::vector<DeviceInfo> by_merit(std::vector<DeviceInfo> devices);

/// `wanted` is an index or part of a name, or empty for the best. Throws an InputError if there is
/// no such device.
DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, const std::string& wanted);

/// What a user can do about a missing GPU, or no device at all. `nvidia_library` tells whether
/// NVIDIA's OpenCL library can be loaded.
std::optional<std::string> driver_advice(const std::vector<DeviceInfo>& devices,
                                         bool nvidia_library);

bool nvidia_library_present();

}  // namespace pleat
