#include "backend/opencl/devices.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "backend/opencl/runtime/api.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

constexpr const char* kNvidiaLibrary = "libnvidia-opencl.so.1";

/// From "OpenCL C 1.2 ...". OpenCL 1.0 cannot be asked.
Count language_of(const cl::Device& device) {
  if (device.getInfo<CL_DEVICE_VERSION>().starts_with("OpenCL 1.0")) return 10;
  const std::string text = device.getInfo<CL_DEVICE_OPENCL_C_VERSION>();
  const std::vector<std::string_view> words = split(text, " ");
  return words.size() > 2 ? std::llround(10 * parse_number(words[2]).value_or(0)) : 0;
}

DeviceInfo describe(const cl::Device& device, Count index) {
  cl_bool unified = CL_FALSE;
  device.getInfo(CL_DEVICE_HOST_UNIFIED_MEMORY, &unified);
  cl_uint generation = 0;
  cl_uint registers = 0;
  if (device.getInfo<CL_DEVICE_EXTENSIONS>().find("cl_nv_device_attribute_query") !=
      std::string::npos) {
    device.getInfo(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &generation);
    device.getInfo(CL_DEVICE_REGISTERS_PER_BLOCK_NV, &registers);
  }
  const auto queue = device.getInfo<CL_DEVICE_QUEUE_PROPERTIES>();
  return {
      .index = index,
      .name = std::string(trim(device.getInfo<CL_DEVICE_NAME>())),
      .vendor = device.getInfo<CL_DEVICE_VENDOR>(),
      .platform = cl::Platform(device.getInfo<CL_DEVICE_PLATFORM>()).getInfo<CL_PLATFORM_NAME>(),
      .driver = device.getInfo<CL_DRIVER_VERSION>(),
      .language = language_of(device),
      .is_gpu = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0,
      .is_processor = (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0,
      .shares_host_memory = unified == CL_TRUE,
      .has_out_of_order_queue = (queue & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0,
      .compute_units = device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>(),
      .global_bytes = static_cast<Count>(device.getInfo<CL_DEVICE_GLOBAL_MEM_SIZE>()),
      .max_buffer_bytes = static_cast<Count>(device.getInfo<CL_DEVICE_MAX_MEM_ALLOC_SIZE>()),
      .local_bytes = static_cast<Count>(device.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>()),
      .max_group = static_cast<Count>(device.getInfo<CL_DEVICE_MAX_WORK_GROUP_SIZE>()),
      .nvidia_generation = generation,
      .registers = registers};
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  return opencl::explained("listing devices", [] {
    std::vector<DeviceInfo> list;
    for (const cl::Device& device : opencl::all_devices()) {
      list.push_back(describe(device, std::ssize(list)));
    }
    return list;
  });
}

std::vector<DeviceInfo> by_merit(std::vector<DeviceInfo> devices) {
  std::ranges::stable_sort(devices, std::greater(), [](const DeviceInfo& device) {
    return std::tuple(device.language >= kLeastLanguage, device.is_gpu,
                      device.is_gpu && !device.shares_host_memory,
                      device.is_gpu ? device.compute_units : 0);
  });
  return devices;
}

DeviceInfo choose_device(const std::vector<DeviceInfo>& devices, const std::string& wanted) {
  if (devices.empty()) {
    throw InputError("no OpenCL device. {}", *driver_advice(devices, nvidia_library_present()));
  }
  if (wanted.empty()) return by_merit(devices).front();
  const bool by_index = wanted.find_first_not_of("0123456789") == std::string::npos;
  std::string known;
  for (const DeviceInfo& device : devices) {
    if (by_index ? wanted == std::to_string(device.index)
                 : lowercase(device.name).find(lowercase(wanted)) != std::string::npos) {
      return device;
    }
    known += fmt::format("\n  {}: {}", device.index, device.name);
  }
  throw InputError("no OpenCL device matches '{}'. There are:{}", wanted, known);
}

std::optional<std::string> driver_advice(const std::vector<DeviceInfo>& devices,
                                         bool nvidia_library) {
  const bool nvidia_listed = std::any_of(devices.begin(), devices.end(), [](const auto& device) {
    return lowercase(device.vendor).find("nvidia") != std::string::npos;
  });
  if (nvidia_library && !nvidia_listed) {
    return fmt::format(
        "An NVIDIA driver is present, but OpenCL does not list it. This is common in containers. "
        "Register it with the first of these or, without root, the second:\n"
        "  mkdir -p /etc/OpenCL/vendors && echo {0} > /etc/OpenCL/vendors/nvidia.icd\n"
        "  export OCL_ICD_VENDORS={0}",
        kNvidiaLibrary);
  }
  if (!devices.empty()) return std::nullopt;
  return "No OpenCL driver is registered. Install your GPU's driver, or the package "
         "pocl-opencl-icd to run the kernels on the processor.";
}

bool nvidia_library_present() {
  // The handle stays open: unloading a driver that the ICD loader may be using is not safe.
  return dlopen(kNvidiaLibrary, RTLD_LAZY | RTLD_LOCAL) != nullptr;
}

}  // namespace pleat
