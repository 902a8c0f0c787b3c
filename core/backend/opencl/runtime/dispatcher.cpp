#include "backend/opencl/runtime/dispatcher.hpp"

namespace pleat::opencl {

Dispatcher::Dispatcher(const Device& device, const OpenclSettings& settings, Timeline* timeline)
    : timeline_(timeline),
      max_in_flight_(settings.max_in_flight),
      out_of_order_(settings.queue == QueueOrder::out_of_order) {
  const cl_command_queue_properties properties =
      (timeline != nullptr ? CL_QUEUE_PROFILING_ENABLE : 0) |
      (out_of_order_ ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
  compute_ = cl::CommandQueue(device.context(), device.handle(), properties);
  transfer_ =
      out_of_order_ ? compute_ : cl::CommandQueue(device.context(), device.handle(), properties);
}

Dispatcher::~Dispatcher() {
  drain();
}

void Dispatcher::drain() noexcept {
  clFinish(transfer_());
  clFinish(compute_());
}

void Dispatcher::release(const cl::Buffer& buffer, void* address) noexcept {
  drain();
  clEnqueueUnmapMemObject(transfer_(), buffer(), address, 0, nullptr, nullptr);
  drain();
}

void Dispatcher::launch(BuiltKernel& kernel, const Grid& grid) {
  if (grid.groups == 0) return;  // OpenCL 1.2 takes an empty range for an error
  const double enqueued = now();
  cl::Event event;
  explained(fmt::format("launching {}", kernel.name), [&] {
    compute_.enqueueNDRangeKernel(kernel.handle(), cl::NullRange,
                                  cl::NDRange(grid.groups * grid.group, grid.series),
                                  cl::NDRange(grid.group, 1), dependencies(), &event);
  });
  chain(event, kernel.name, grid.bytes * grid.series, enqueued);
}

void Dispatcher::clear_bytes(const cl::Buffer& buffer, Count bytes) {
  const double enqueued = now();
  cl::Event event;
  compute_.enqueueFillBuffer(buffer, cl_uint{0}, 0, bytes, dependencies(), &event);
  chain(event, "clear", bytes, enqueued);
}

cl::Event Dispatcher::read_bytes(const cl::Buffer& buffer, Count offset, Count bytes,
                                 void* destination) {
  const double enqueued = now();
  cl::Event event;
  compute_.enqueueReadBuffer(buffer, CL_FALSE, offset, bytes, destination, dependencies(), &event);
  chain(event, "download", bytes, enqueued);
  return event;
}

void Dispatcher::write_bytes(const cl::Buffer& buffer, Count bytes, const void* source) {
  if (bytes == 0) return;
  const double enqueued = now();
  cl::Event event;
  compute_.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes, source, dependencies(), &event);
  chain(event, "instruct", bytes, enqueued);
}

void Dispatcher::copy(const Buffer<std::byte>& source, Count first, Count bytes,
                      const Buffer<std::byte>& target, Count target_first) {
  if (bytes == 0) return;
  const double enqueued = now();
  cl::Event event;
  compute_.enqueueCopyBuffer(source.handle, target.handle, first, target_first, bytes,
                             dependencies(), &event);
  chain(event, "copy", 2 * bytes, enqueued);
}

void Dispatcher::follow(const cl::Event& event) {
  awaited_.push_back(event);
}

cl::Event Dispatcher::upload(const cl::Buffer& buffer, Count bytes, const void* source) {
  const double enqueued = now();
  cl::Event event;
  transfer_.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes, source, nullptr, &event);
  transfer_.flush();  // another queue may wait for an event only once it has been flushed
  track({event, "upload", bytes, enqueued, {}});
  return event;
}

void Dispatcher::fetch(const cl::Buffer& buffer, Count offset, Count bytes, void* destination) {
  const double enqueued = now();
  cl::Event event;
  transfer_.enqueueReadBuffer(buffer, CL_TRUE, offset, bytes, destination, nullptr, &event);
  track({event, "download", bytes, enqueued, {}});
}

// It does not wait for the chain: the caller must know that no command still uses the buffer.
void* Dispatcher::map(const cl::Buffer& buffer, Count bytes, cl_map_flags flags) {
  return transfer_.enqueueMapBuffer(buffer, CL_TRUE, flags, 0, bytes);
}

cl::Event Dispatcher::unmap(const cl::Buffer& buffer, void* address) {
  const double enqueued = now();
  cl::Event event;
  transfer_.enqueueUnmapMemObject(buffer, address, nullptr, &event);
  transfer_.flush();
  track({event, "unmap", 0, enqueued, {}});
  return event;
}

void Dispatcher::when_done(std::function<void()> action) {
  if (in_flight_.empty()) {
    action();
    return;
  }
  in_flight_.push_back({in_flight_.back().event, nullptr, 0, 0, std::move(action)});
}

void Dispatcher::flush() {
  compute_.flush();
}

cl::Event Dispatcher::mark() {
  flush();
  return last_;
}

void Dispatcher::wait(const cl::Event& event) {
  flush();
  // One at a time, so that progress is reported as the device goes.
  const auto is_awaited = [&](const Command& command) { return command.event() == event(); };
  const auto last = std::find_if(in_flight_.rbegin(), in_flight_.rend(), is_awaited);
  for (auto count = in_flight_.rend() - last; count > 0; --count) retire_oldest();
}

void Dispatcher::finish() {
  flush();
  while (!in_flight_.empty()) retire_oldest();
}

void Dispatcher::chain(cl::Event event, const char* name, Count bytes, double enqueued) {
  awaited_.clear();
  last_ = event;
  if (out_of_order_) awaited_.push_back(event);
  track({std::move(event), name, bytes, enqueued, {}});
}

void Dispatcher::track(Command command) {
  in_flight_.push_back(std::move(command));
  if (std::ssize(in_flight_) < max_in_flight_) return;
  flush();
  while (std::ssize(in_flight_) >= max_in_flight_) retire_oldest();
}

void Dispatcher::retire_oldest() {
  const Command command = std::move(in_flight_.front());
  in_flight_.pop_front();
  if (command.action) {
    command.action();
    return;
  }
  explained(fmt::format("running {}", command.name), [&] { command.event.wait(); });
  if (timeline_ == nullptr) return;
  const auto queued = command.event.getProfilingInfo<CL_PROFILING_COMMAND_QUEUED>();
  const auto started = command.event.getProfilingInfo<CL_PROFILING_COMMAND_START>();
  const auto ended = command.event.getProfilingInfo<CL_PROFILING_COMMAND_END>();
  const double delay = started > queued ? static_cast<double>(started - queued) * 1e-9 : 0;
  const double start = command.enqueued + delay;
  timeline_->add({.name = command.name,
                  .on_device = true,
                  .start = start,
                  .end = start + static_cast<double>(ended - started) * 1e-9,
                  .delay = delay,
                  .bytes = command.bytes});
}

const std::vector<cl::Event>* Dispatcher::dependencies() const {
  return awaited_.empty() ? nullptr : &awaited_;
}

PinnedMemory::PinnedMemory(const Device& device, Dispatcher& dispatcher, Count bytes)
    : dispatcher_(dispatcher), pool_(device.pinned()), block_(pool_.take(bytes)) {}

PinnedMemory::~PinnedMemory() {
  dispatcher_.drain();
  pool_.give_back(std::move(block_));
}

}  // namespace pleat::opencl
