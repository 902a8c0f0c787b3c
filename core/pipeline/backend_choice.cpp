#include "pipeline/backend_choice.hpp"

#include "cpu/cpu_backend.hpp"
#include "model/errors.hpp"
#include "model/log.hpp"
#include "opencl/opencl_backend.hpp"
#include "reference/reference_backend.hpp"

namespace pleat {

ChosenBackend choose_backend(const BackendRequest& request) {
  if (request.name == "cpu" || request.name == "reference") {
    if (!request.device.empty()) {
      throw InputError("--device picks an OpenCL device, but the back end is {}", request.name);
    }
    return {request.name == "cpu" ? make_cpu_backend(request.threads)
                                  : make_reference_backend(request.threads)};
  }
  const std::vector<DeviceInfo> devices = list_devices();
  const bool named = request.name == "opencl" || !request.device.empty();
  if (named || !devices.empty()) {
    const DeviceInfo device = choose_device(devices, request.device);
    if (named || device.is_gpu) return {make_opencl_backend(device), device};
  }
  if (nvidia_library_present()) {
    log::warning("an NVIDIA driver is present but OpenCL does not list it; see `pleat devices`");
  }
  return {make_cpu_backend(request.threads)};
}

}  // namespace pleat
