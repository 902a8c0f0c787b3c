#pragma once

#include "backend/opencl/runtime/dispatcher.hpp"
#include "backend/opencl/runtime/records.hpp"
#include "plan/store_layout.hpp"

namespace pleat::opencl {

/// One window of cleaned spectra on the device. The methods are WindowedDedisperser's. Their
/// kernels are built when first needed.
class DeviceStore {
 public:
  DeviceStore(Device& device, Dispatcher& dispatcher, Count rows, Count width);

  [[nodiscard]] const Buffer<cl_short>& buffer() const { return counts_; }

  void add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
           Count length);
  void clear(Interval samples);
  std::span<const float> sum_coadds(const Summation& summation, Count coadd_bits, Count first,
                                    Count coadds);

 private:
  void build(auto& kernel, const char* name);

  Device& device_;
  Dispatcher& dispatcher_;
  Count rows_;
  Count width_;
  Count group_;
  Buffer<cl_short> counts_;
  Buffer<float> coadds_;
  std::optional<PinnedMemory> fetched_;
  Count coadds_size_ = 0;
  Kernel<Buffer<cl_short>, ulong, ulong, uint, Buffer<ComponentRecord>, uint,
         Buffer<ComponentPlace>, Buffer<float>, float, int>
      add_model_;
  Kernel<Buffer<cl_short>, ulong, ulong, ulong> clear_samples_;
  Kernel<Buffer<cl_short>, ulong, ulong, Buffer<RowSum>, uint, Buffer<std::int32_t>, uint, uint,
         float, Buffer<float>>
      sum_coadds_;
};

}  // namespace pleat::opencl
