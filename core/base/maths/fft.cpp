#include "base/maths/fft.hpp"

#include <fftw3.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "base/errors.hpp"

namespace pleat {
namespace {

/// Of FFTW's calls, only those that execute a plan are thread-safe.
std::recursive_mutex fftw_mutex;

/// Making a plan takes longer than many transforms of this size, so such plans are kept.
constexpr Count kLongestKeptPlan = 1 << 15;
constexpr std::size_t kMostKeptPlans = 256;
constexpr std::align_val_t kFftAlignment{64};

float* allocate_for_fftw(Count floats) {
  return static_cast<float*>(::operator new(bytes_of<float>(floats), kFftAlignment));
}

void free_for_fftw(void* data) {
  ::operator delete(data, kFftAlignment);
}

void destroy_plan(fftwf_plan_s* plan) {
  const std::scoped_lock lock(fftw_mutex);
  fftwf_destroy_plan(plan);
}

fftwf_complex* coefficients_of(FftBuffer& buffer) {
  return reinterpret_cast<fftwf_complex*>(buffer.spectrum().data());
}

}  // namespace

Count fast_fft_size(Count least) {
  Count best = std::numeric_limits<Count>::max();
  for (Count fives = 2; fives / 5 <= least; fives *= 5) {
    for (Count threes = fives; threes / 3 <= least; threes *= 3) {
      Count size = threes;
      while (size < least) size *= 2;
      best = std::min(best, size);
    }
  }
  return best;
}

FftBuffer::FftBuffer(Count size) : size_(size), data_(allocate_for_fftw(size + 2), free_for_fftw) {}

std::span<float> FftBuffer::values() {
  return {data_.get(), static_cast<std::size_t>(size_)};
}

std::span<std::complex<float>> FftBuffer::spectrum() {
  return {reinterpret_cast<std::complex<float>*>(data_.get()),
          static_cast<std::size_t>(size_ / 2 + 1)};
}

// FFTW_ESTIMATE times nothing, so the plan, and with it the rounding, is the same in every run.
RealFft::RealFft(Count size) : size_(size) {
  static std::map<Count, RealFft> kept;
  const std::scoped_lock lock(fftw_mutex);
  if (const auto known = kept.find(size); known != kept.end()) {
    *this = known->second;
    return;
  }
  FftBuffer example(size);
  const fftwf_iodim64 extent{.n = size, .is = 1, .os = 1};
  forward_.reset(fftwf_plan_guru64_dft_r2c(1, &extent, 0, nullptr, example.values().data(),
                                           coefficients_of(example), FFTW_ESTIMATE),
                 destroy_plan);
  inverse_.reset(fftwf_plan_guru64_dft_c2r(1, &extent, 0, nullptr, coefficients_of(example),
                                           example.values().data(), FFTW_ESTIMATE),
                 destroy_plan);
  if (!forward_ || !inverse_) throw RunError("FFTW has no transform of {} samples", size);
  if (size <= kLongestKeptPlan && kept.size() < kMostKeptPlans) kept.emplace(size, *this);
}

// A plan runs on other arrays only if they are aligned like its own and in place likewise, which
// holds for every FftBuffer of its size.
void RealFft::forward(FftBuffer& buffer) const {
  fftwf_execute_dft_r2c(forward_.get(), buffer.values().data(), coefficients_of(buffer));
}

void RealFft::inverse(FftBuffer& buffer) const {
  fftwf_execute_dft_c2r(inverse_.get(), coefficients_of(buffer), buffer.values().data());
}

}  // namespace pleat
