#include "backend/opencl/device_bank.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kResampledSpan = 4096;

}  // namespace

DeviceBank::DeviceBank(const Device& device, Count rows, Count length)
    : DeviceBank(device, device.allocate<cl_float>(rows * length), length) {}

DeviceBank::DeviceBank(const Device& device, Buffer<float> buffer, Count length)
    : SeriesBank(length), buffer_(std::move(buffer)), queue_(device.context(), device.handle()) {}

// Threads share the one queue, as OpenCL does not let two queues change a buffer at once.
void DeviceBank::put(Count row, std::span<const float> samples) {
  explained("uploading a series", [&] {
    queue_.enqueueWriteBuffer(buffer_.handle, CL_TRUE, row * samples.size_bytes(),
                              samples.size_bytes(), samples.data());
    // A blocking write may return before other queues can see it.
    queue_.finish();
  });
}

void DeviceBank::get(Count row, std::span<float> samples) const {
  explained("downloading a series", [&] {
    queue_.enqueueReadBuffer(buffer_.handle, CL_TRUE, row * samples.size_bytes(),
                             samples.size_bytes(), samples.data());
  });
}

void DeviceBank::clear(Count rows) {
  explained("clearing memory", [&] {
    queue_.enqueueFillBuffer(buffer_.handle, 0.0F, 0, bytes_of<float>(rows * length()));
    queue_.finish();
  });
}

Resampler::Resampler(Device& device, Dispatcher& dispatcher, BufferKind kind, Count batch,
                     Count length)
    : dispatcher_(dispatcher),
      length_(length),
      group_(fitting_group(device.info(), 256)),
      records_(device, dispatcher, kind, batch * bytes_per_series(length)) {
  device.build(kernel_,
               ProgramSpec{.files = {"condition/resample.cl"}}.define("SPAN", kResampledSpan),
               "resample", group_);
}

Count Resampler::bytes_per_series(Count length) {
  return bytes_of<Run>(most_runs(length) + 1);
}

void Resampler::resample(const DeviceBank& bank, std::span<const RowToResample> rows,
                         const Buffer<float>& batch) {
  Count pitch = 0;
  for (const RowToResample& wanted : rows) pitch = std::max(pitch, std::ssize(wanted.runs) + 1);
  auto* records = static_cast<Run*>(records_.host());
  for (const RowToResample& wanted : rows) {
    *records = {wanted.row, std::ssize(wanted.runs)};
    std::copy(wanted.runs.begin(), wanted.runs.end(), records + 1);
    records += pitch;
  }
  dispatcher_.follow(records_.send(bytes_of<Run>(pitch * std::ssize(rows))));
  dispatcher_.run(kernel_,
                  {ceil_div(length_, kResampledSpan), group_, std::ssize(rows),
                   bytes_of<cl_float>(2 * length_)},
                  bank.buffer(), length_, records_.as<Run>(), pitch, batch);
}

}  // namespace pleat::opencl
