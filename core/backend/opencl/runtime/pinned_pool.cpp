#include "backend/opencl/runtime/pinned_pool.hpp"

#include <algorithm>

namespace pleat::opencl {
namespace {

constexpr Count kMostSpareBytes = 256 * kMebibyte;
constexpr Count kMostSpareBlocks = 256;
constexpr Count kSmallestBlock = Count{1} << 16;

}  // namespace

PinnedPool::PinnedPool(const cl::Context& context, const cl::Device& device,
                       bool shares_host_memory)
    : context_(context), queue_(context, device), room_(shares_host_memory ? 0 : kMostSpareBytes) {
  spare_.reserve(kMostSpareBlocks);
}

PinnedPool::~PinnedPool() {
  for (const Block& block : spare_) unmap(block);
}

PinnedPool::Block PinnedPool::take(Count bytes) {
  bytes = std::max(bytes, kSmallestBlock);
  const std::scoped_lock lock(mutex_);
  const auto best = std::ranges::lower_bound(spare_, bytes, {}, &Block::bytes);
  if (best != spare_.end() && best->bytes <= 4 * bytes) {
    Block block = std::move(*best);
    spare_.erase(best);
    room_ += block.bytes;
    return block;
  }
  const cl::Buffer buffer(context_, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes);
  return {buffer,
          queue_.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, bytes),
          bytes};
}

void PinnedPool::give_back(Block block) noexcept {
  const std::scoped_lock lock(mutex_);
  if (block.bytes > room_ || std::ssize(spare_) == kMostSpareBlocks) return unmap(block);
  room_ -= block.bytes;
  const auto place = std::ranges::lower_bound(spare_, block.bytes, {}, &Block::bytes);
  spare_.insert(place, std::move(block));
}

void PinnedPool::unmap(const Block& block) noexcept {
  clEnqueueUnmapMemObject(queue_(), block.buffer(), block.address, 0, nullptr, nullptr);
  clFinish(queue_());
}

}  // namespace pleat::opencl
