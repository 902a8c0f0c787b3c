#pragma once

#include "backend/opencl/spectra/device_store.hpp"

namespace pleat::opencl {

/// Folds the coadds of sub-bands where they are made, so that only profiles and the trace go to the
/// host.
class DeviceFolder {
 public:
  DeviceFolder(Device& device, Dispatcher& dispatcher, DeviceStore& store)
      : device_(device), dispatcher_(dispatcher), store_(store) {}
  ~DeviceFolder() { dispatcher_.drain(); }
  DeviceFolder(const DeviceFolder&) = delete;
  DeviceFolder& operator=(const DeviceFolder&) = delete;

  /// Whether those are much less than the coadds, of which `at_once` are made at a time.
  static bool saves_much(const FoldPlan& plan, Count at_once);

  /// As WindowedDedisperser::fold_coadds.
  std::function<void()> fold(const SubbandSums& request, Count first, Interval coadds, Cube& cube);

 private:
  /// On its way to the host.
  struct Part {
    Table<PhaseRunRecord> runs;
    Table<float> weights;
    Landing<cl_uint2> cells;
    Landing<float> trace;
  };

  Device& device_;
  Dispatcher& dispatcher_;
  DeviceStore& store_;
  GrowingBuffer<cl_uint2> cells_;
  GrowingBuffer<float> trace_;
  std::array<Part, 2> parts_;
  int turn_ = 0;
  Kernel<Buffer<float>, uint, Buffer<PhaseRunRecord>, uint, Buffer<cl_uint2>> fold_coadds_;
  Kernel<Buffer<float>, uint, Buffer<float>, uint, Buffer<float>> trace_coadds_;
};

}  // namespace pleat::opencl
