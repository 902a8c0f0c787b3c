#pragma once

#include <map>

#include "backend/evidence.hpp"
#include "backend/opencl/runtime/dispatcher.hpp"

namespace pleat::opencl {

/// Adds envelopes to a stack's grid, in the dispatcher's chain.
class Stacker {
 public:
  Stacker(Device& device, Dispatcher& dispatcher);

  /// The envelope starts at `first` in its buffer.
  void add(const Buffer<float>& envelopes, Count first, const EvidenceTarget& target);

 private:
  Device& device_;
  Dispatcher& dispatcher_;
  Count group_;
  /// The device's copies of each map's trials and shifts.
  std::map<std::weak_ptr<const EvidenceMap>, std::array<Buffer<std::int32_t>, 2>, std::owner_less<>>
      tables_;
  Kernel<Buffer<float>, ulong, Buffer<std::int32_t>, Buffer<std::int32_t>, float, Buffer<float>,
         ulong, ulong>
      kernel_;
};

}  // namespace pleat::opencl
