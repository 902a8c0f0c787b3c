#pragma once

#include "backend/opencl/fourier/fourier_layout.hpp"
#include "backend/opencl/method.hpp"
#include "backend/opencl/runtime/result_list.hpp"

namespace pleat::opencl {

/// The host side of fourier/polish.cl.
class DevicePolisher {
 public:
  /// Keeps references.
  DevicePolisher(const Resources& resources, const FourierLayout& layout);

  /// Lists the peaks that pass their range's least S/N, and downloads them.
  void run(const Batch& batch, const Buffer<uint>& cells, const Buffer<cl_float2>& amplitudes,
           ResultList<PolishedRecord>& peaks);
  /// Writes the batch's envelopes, from every trial's S/N.
  void make_envelopes(const Batch& batch, const Buffer<float>& kept);

 private:
  const Resources& resources_;
  const FourierLayout& layout_;
  Count group_;
  Buffer<FourierRangeRecord> ranges_;
  Buffer<uint> count_;
  Buffer<cl_uint2> nominees_;

  Kernel<Buffer<uint>, ulong, Buffer<FourierRangeRecord>, Buffer<uint>, Buffer<cl_uint2>> nominate_;
  Kernel<Buffer<uint>, Buffer<cl_uint2>, Buffer<uint>, ulong, Buffer<FourierRangeRecord>,
         Buffer<cl_float2>, uint, Buffer<uint>, Buffer<PolishedRecord>>
      polish_;
  Kernel<Buffer<float>, ulong, ulong, uint, uint, uint, Buffer<float>, ulong, ulong> envelopes_;
};

}  // namespace pleat::opencl
