#pragma once

#include "backend/opencl/runtime/dispatcher.hpp"

namespace pleat::opencl {

/// A buffer that grows as needed. It is kept, as freeing one can make a driver wait for every
/// queue.
template <typename T>
class GrowingBuffer {
 public:
  /// What it held may be lost. OpenCL keeps an old buffer until the commands that use it have run.
  const Buffer<T>& with_room(const Device& device, Count count) {
    if (count > room_) buffer_ = device.allocate<T>(room_ = count);
    return buffer_;
  }
  /// Up to a power of two, so that it seldom grows.
  const Buffer<T>& with_spare_room(const Device& device, Count count) {
    return with_room(device, Count{1} << ceil_log2(std::max<Count>(count, 1)));
  }
  [[nodiscard]] const Buffer<T>& buffer() const { return buffer_; }

 private:
  Buffer<T> buffer_;
  Count room_ = -1;
};

/// Values that the host sends to kernels again and again. It must outlast its dispatcher's
/// commands.
template <typename T>
class Table {
 public:
  /// Joins the dispatcher's chain, once the last values have gone.
  const Buffer<T>& send(const Device& device, Dispatcher& dispatcher, std::vector<T> values) {
    dispatcher.wait(sent_);
    values_ = std::move(values);
    dispatcher.write(buffer_.with_spare_room(device, std::ssize(values_)), values_);
    sent_ = dispatcher.mark();
    return buffer();
  }
  [[nodiscard]] const Buffer<T>& buffer() const { return buffer_.buffer(); }
  [[nodiscard]] Count size() const { return std::ssize(values_); }

 private:
  std::vector<T> values_;
  GrowingBuffer<T> buffer_;
  cl::Event sent_;
};

/// Pinned memory for results that come to the host again and again.
template <typename T>
class Landing {
 public:
  /// Joins the dispatcher's chain. The last values are lost.
  void fetch(const Device& device, Dispatcher& dispatcher, const Buffer<T>& buffer, Count count) {
    if (count > room_)
      memory_.emplace(device, dispatcher, bytes_of<T>(room_ = Count{1} << ceil_log2(count)));
    values_ = std::span(memory_.value().template as<T>(), count);
    fetched_ = dispatcher.read(buffer, 0, count, values_.data());
    dispatcher.flush();
  }
  /// Waits for them.
  std::span<const T> take(Dispatcher& dispatcher) {
    dispatcher.wait(fetched_);
    return values_;
  }

 private:
  std::optional<PinnedMemory> memory_;
  Count room_ = 0;
  std::span<T> values_;
  cl::Event fetched_;
};

}  // namespace pleat::opencl
