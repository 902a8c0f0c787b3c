#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "backend/opencl/devices.hpp"
#include "backend/opencl/runtime/api.hpp"
#include "backend/opencl/runtime/pinned_pool.hpp"
#include "backend/opencl/runtime/records.hpp"

namespace pleat::opencl {

/// Files from kernels/, joined in order after records.h, and the macros they are built with.
struct ProgramSpec {
  std::vector<std::string> files;
  std::vector<std::pair<std::string, std::string>> macros;
  std::string options;  // for the compiler, beyond the usual ones

  template <typename T>
  ProgramSpec& define(const char* name, const T& value) {
    macros.emplace_back(name, fmt::format("{}", value));
    return *this;
  }
};

/// Device memory that holds values of one type.
template <typename T>
struct Buffer {
  cl::Buffer handle;

  /// The same bytes, for a kernel whose type is chosen when it is built.
  template <typename Other>
  [[nodiscard]] Buffer<Other> as() const {
    return {handle};
  }
};

struct BuiltKernel {
  /// Waits for its program, the first time.
  cl::Kernel& handle();

  const char* name = "";
  Count parameters = 0;
  std::shared_future<cl::Program> program;
  cl::Kernel made;
};

/// `Parameters` are those of its OpenCL C, so the compiler checks every launch.
template <typename... Parameters>
struct Kernel : BuiltKernel {};

/// An open device, with the programs built for it. Binaries are also cached on disk. Threads
/// may share it.
class Device {
 public:
  explicit Device(const DeviceInfo& given);

  [[nodiscard]] const DeviceInfo& info() const { return *info_; }
  [[nodiscard]] const cl::Device& handle() const { return handle_; }
  [[nodiscard]] const cl::Context& context() const { return context_; }

  [[nodiscard]] PinnedPool& pinned() const { return pinned_; }

  /// Throws a LimitError if the compiled kernel cannot run in groups of `group` work-items. info()
  /// then has its limit as the device's. Where the driver cannot tell that, it does not wait, and
  /// the program compiles in the background.
  template <typename... Parameters>
  void build(Kernel<Parameters...>& kernel, const ProgramSpec& spec, const char* name,
             Count group) {
    static_cast<BuiltKernel&>(kernel) = built(spec, name, group, sizeof...(Parameters));
  }

  /// Starts on a program that will be wanted, if programs compile in the background.
  void foresee(const ProgramSpec& spec) { program(spec); }

  /// Never empty, as OpenCL forbids that.
  template <typename T>
  [[nodiscard]] Buffer<T> allocate(Count count) const {
    return {{context_, CL_MEM_READ_WRITE, sizeof(T) * std::max<Count>(count, 1)}};
  }

  template <typename T>
  [[nodiscard]] Buffer<T> table(const std::vector<T>& values) const {
    if (values.empty()) return allocate<T>(1);
    return {{context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof(T) * values.size(),
             const_cast<T*>(values.data())}};
  }

 private:
  BuiltKernel built(const ProgramSpec& spec, const char* name, Count group, Count parameters);
  std::shared_future<cl::Program> program(const ProgramSpec& spec);

  std::list<DeviceInfo> infos_;  // as it was at first, and after each lower limit on groups
  std::atomic<const DeviceInfo*> info_;
  cl::Device handle_;
  cl::Context context_;
  mutable PinnedPool pinned_;
  std::mutex mutex_;
  std::map<std::string, std::shared_future<cl::Program>> programs_;  // by cache key
  std::future<void> compiling_;                                      // the last in the background
};

/// The largest power of two up to `wanted` that a group on the device can be.
Count fitting_group(const DeviceInfo& device, Count wanted);

/// Throws a LimitError that names `setting` if a group is too large for the device.
void require_group_fits(const DeviceInfo& device, Count work_items, Count local_bytes,
                        std::string_view setting);

}  // namespace pleat::opencl
