#pragma once

#include <map>

#include "backend/opencl/fourier/fourier_layout.hpp"
#include "backend/opencl/method.hpp"

namespace pleat::opencl {

/// What the screen writes, for a batch. All of it starts as 0.
struct ScreenOutputs {
  Buffer<uint> cells;
  Buffer<float> samples;
  Buffer<float> kept;
};

/// The host side of fourier/screen.cl.
class HarmonicScreen {
 public:
  HarmonicScreen(const Resources& resources, const FourierLayout& layout);

  /// Of its tables, at most.
  static Count table_bytes(const Plan& plan);

  /// Every level of every range.
  void run(const Batch& batch, const Buffer<float>& words, const ScreenOutputs& outputs);

 private:
  using ScreenKernel = Kernel<ScreenLaunch, Buffer<float>, Buffer<uint>, Buffer<uint>, Buffer<uint>,
                              Buffer<float>, Buffer<float>>;
  struct Level {
    ScreenLaunch launch;
    Count bins;
    Buffer<uint> terms;
  };

  void build(const Resources& resources, Count bins);

  Dispatcher& dispatcher_;
  Precision precision_;
  Count group_;
  std::map<Count, ScreenKernel> kernels_;  // by bins
  std::vector<Level> levels_;
  Buffer<uint> sampled_trials_;
};

}  // namespace pleat::opencl
