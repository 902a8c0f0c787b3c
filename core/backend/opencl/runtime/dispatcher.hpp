#pragma once

#include <deque>
#include <functional>

#include "backend/opencl/runtime/device.hpp"
#include "base/timeline.hpp"
#include "model/settings.hpp"

namespace pleat::opencl {

struct Grid {
  Count groups = 1;  // for each series
  Count group = 1;   // work-items
  Count series = 1;
  Count bytes = 0;  // least global-memory traffic for each series; for the profile
};

/// For the fields of records.
constexpr cl_uint u32(Count value) {
  return static_cast<cl_uint>(value);
}
constexpr cl_ulong u64(Count value) {
  return static_cast<cl_ulong>(value);
}

/// Puts commands on the device, bounds how many are in flight, and times them.
///
/// Kernels, clears and reads form one chain, each following the one before. Uploads run beside the
/// chain, which joins them through follow().
class Dispatcher {
 public:
  Dispatcher(const Device& device, const OpenclSettings& settings, Timeline* timeline);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  template <typename... Parameters>
  void run(Kernel<Parameters...>& kernel, const Grid& grid,
           const std::type_identity_t<Parameters>&... arguments) {
    cl_uint index = 0;
    (kernel.handle().setArg(index++, bare(arguments)), ...);
    launch(kernel, grid);
  }
  /// Sets the first `count` values to 0.
  template <typename T>
  void clear(const Buffer<T>& buffer, Count count) {
    clear_bytes(buffer.handle, bytes_of<T>(count));
  }
  template <typename T>
  cl::Event read(const Buffer<T>& buffer, Count first, Count count, T* destination) {
    return read_bytes(buffer.handle, bytes_of<T>(first), bytes_of<T>(count), destination);
  }
  /// `source` must last until the chain has run.
  template <typename T>
  void write(const Buffer<T>& buffer, const std::vector<T>& source) {
    write_bytes(buffer.handle, bytes_of<T>(std::ssize(source)), source.data());
  }
  void copy(const Buffer<std::byte>& source, Count first, Count bytes,
            const Buffer<std::byte>& target, Count target_first);
  void follow(const cl::Event& event);

  cl::Event upload(const cl::Buffer& buffer, Count bytes, const void* source);
  /// Beside the chain, and done on return. For results that are known to be complete.
  void fetch(const cl::Buffer& buffer, Count offset, Count bytes, void* destination);
  /// Done on return.
  void* map(const cl::Buffer& buffer, Count bytes, cl_map_flags flags);
  cl::Event unmap(const cl::Buffer& buffer, void* address);
  /// Waits for all commands, then unmaps. For destructors, so failures pass in silence.
  void release(const cl::Buffer& buffer, void* address) noexcept;
  /// Waits for all commands, so that the host memory they use can be freed.
  void drain() noexcept;

  /// Calls `action`, from a later call of this class, once the chain so far has run.
  void when_done(std::function<void()> action);
  void flush();
  /// Flushes, and returns the event of the chain's last command, or a null one.
  cl::Event mark();
  /// Waits for `event`, and retires what has finished.
  void wait(const cl::Event& event);
  void finish();

 private:
  struct Command {
    cl::Event event;
    const char* name;
    Count bytes;
    double enqueued;
    std::function<void()> action;
  };

  static const auto& bare(const auto& argument) { return argument; }
  template <typename T>
  static const cl::Buffer& bare(const Buffer<T>& buffer) {
    return buffer.handle;
  }

  void launch(BuiltKernel& kernel, const Grid& grid);
  void clear_bytes(const cl::Buffer& buffer, Count bytes);
  cl::Event read_bytes(const cl::Buffer& buffer, Count offset, Count bytes, void* destination);
  void write_bytes(const cl::Buffer& buffer, Count bytes, const void* source);
  void chain(cl::Event event, const char* name, Count bytes, double enqueued);
  void track(Command command);
  void retire_oldest();
  [[nodiscard]] const std::vector<cl::Event>* dependencies() const;

  Timeline* timeline_;
  Count max_in_flight_;
  bool out_of_order_;
  cl::CommandQueue compute_;
  cl::CommandQueue transfer_;
  std::vector<cl::Event> awaited_;  // by the chain's next command
  cl::Event last_;                  // of the chain
  std::deque<Command> in_flight_;
};

/// Host memory that the device can copy to and from without staging.
class PinnedMemory {
 public:
  PinnedMemory(const Device& device, Dispatcher& dispatcher, Count bytes);
  ~PinnedMemory();
  PinnedMemory(const PinnedMemory&) = delete;
  PinnedMemory& operator=(const PinnedMemory&) = delete;

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(block_.address);
  }

 private:
  Dispatcher& dispatcher_;
  PinnedPool& pool_;
  PinnedPool::Block block_;
};

}  // namespace pleat::opencl
