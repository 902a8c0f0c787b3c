#pragma once

#include <array>

#include "backend/dedisperser.hpp"
#include "backend/opencl/runtime/table.hpp"
#include "plan/store_layout.hpp"

namespace pleat::opencl {

/// One window of cleaned spectra on the device. The methods are WindowedDedisperser's. Their
/// kernels are built when first needed.
class DeviceStore {
 public:
  DeviceStore(Device& device, Dispatcher& dispatcher, const StoreLayout& layout, Count width);
  ~DeviceStore() { dispatcher_.drain(); }
  DeviceStore(const DeviceStore&) = delete;
  DeviceStore& operator=(const DeviceStore&) = delete;

  static ProgramSpec program(const Device& device);
  [[nodiscard]] const Buffer<cl_short>& buffer() const { return counts_; }
  [[nodiscard]] Count pitch() const { return pitch_; }

  void add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
           Count length);
  void clear(Interval samples);
  LaterCoadds sum_coadds(const SubbandSums& request, Count first, Count coadds);
  /// The same, but they stay on the device, until the next are made.
  const Buffer<float>& make_coadds(const SubbandSums& request, Count first, Count coadds);

  /// One of the program's kernels, unless it is built.
  void build(auto& kernel, const char* name) {
    if (!kernel.program.valid()) device_.build(kernel, program(device_), name, group_);
  }
  [[nodiscard]] Count group() const { return group_; }

 private:
  Device& device_;
  Dispatcher& dispatcher_;
  const StoreLayout& layout_;
  Count rows_;
  Count pitch_;
  Count group_;
  Buffer<cl_short> counts_;
  Table<ComponentRecord> components_;
  Table<ComponentPlace> places_;
  Table<float> numbers_;
  GrowingBuffer<float> coadds_;
  std::array<Table<std::int32_t>, 2> delays_;
  std::array<Landing<float>, 2> landings_;
  int turn_ = 0;
  Kernel<Buffer<cl_short>, ulong, ulong, uint, Buffer<ComponentRecord>, uint,
         Buffer<ComponentPlace>, Buffer<float>, float, int>
      add_model_;
  Kernel<Buffer<cl_short>, ulong, ulong, ulong> clear_samples_;
  Kernel<Buffer<cl_short>, ulong, ulong, uint, uint, Buffer<std::int32_t>, uint, uint, float,
         Buffer<float>>
      sum_coadds_;
};

}  // namespace pleat::opencl
