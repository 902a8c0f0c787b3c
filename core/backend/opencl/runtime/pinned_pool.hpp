#pragma once

#include <mutex>
#include <vector>

#include "backend/opencl/runtime/api.hpp"
#include "base/numbers.hpp"

namespace pleat::opencl {

/// Hands out pinned host memory, and keeps some for use again. A GPU's driver takes milliseconds to
/// pin even a small block, and stops every queue to free one. Threads may share it.
class PinnedPool {
 public:
  struct Block {
    cl::Buffer buffer;  // no command names it; its address is only the host's end of copies
    void* address = nullptr;
    Count bytes = 0;
  };

  PinnedPool(const cl::Context& context, const cl::Device& device, bool shares_host_memory);
  ~PinnedPool();
  PinnedPool(const PinnedPool&) = delete;
  PinnedPool& operator=(const PinnedPool&) = delete;

  Block take(Count bytes);
  /// No command may still use it.
  void give_back(Block block) noexcept;

 private:
  void unmap(const Block& block) noexcept;

  cl::Context context_;
  cl::CommandQueue queue_;
  std::mutex mutex_;
  Count room_;  // bytes
  std::vector<Block> spare_;
};

}  // namespace pleat::opencl
