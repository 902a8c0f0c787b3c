#pragma once

#include "backend/opencl/runtime/input_buffer.hpp"
#include "backend/series_bank.hpp"

namespace pleat::opencl {

class DeviceBank : public SeriesBank {
 public:
  DeviceBank(const Device& device, Count rows, Count length);
  /// In a buffer that is there already.
  DeviceBank(const Device& device, Buffer<float> buffer, Count length);

  void put(Count row, std::span<const float> samples) override;
  void get(Count row, std::span<float> samples) const override;
  void clear(Count rows) override;
  [[nodiscard]] const Buffer<float>& buffer() const { return buffer_; }

 private:
  Buffer<float> buffer_;
  cl::CommandQueue queue_;  // a Dispatcher is for one thread only
};

/// Fills one slot's batches from a bank.
class Resampler {
 public:
  Resampler(Device& device, Dispatcher& dispatcher, BufferKind kind, Count batch, Count length);

  static Count bytes_per_series(Count length);
  /// Joins the dispatcher's chain.
  void resample(const DeviceBank& bank, std::span<const RowToResample> rows,
                const Buffer<float>& batch);

 private:
  Dispatcher& dispatcher_;
  Count length_;
  Count group_;
  Kernel<Buffer<float>, ulong, Buffer<Run>, ulong, Buffer<float>> kernel_;
  InputBuffer records_;
};

}  // namespace pleat::opencl
