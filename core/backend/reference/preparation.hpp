#pragma once

#include <span>
#include <vector>

#include "plan/plan.hpp"
#include "timing/source_clock.hpp"

// The reference: scalar, in double precision, and written to be read beside
// docs/developers/mathematics.md.
namespace pleat::reference {

using Series = std::vector<double>;

/// The running median of `samples`, at every sample. Missing samples are NaN and are left out.
Series trend(const Series& samples, const Detrend& detrend);

/// To mean 0 and variance 1, with 0 for missing samples. Empty if the deviation is at most `least`.
/// A `noise` over 0 takes the place of the standard deviation.
Series normalise(Series samples, double least, const SampleScale& scale = {});

/// The series as a range searches it. Empty if it is flat.
Series prepare(std::span<const float> samples, const SampleScale& scale, const Plan& plan,
               const Detrend& detrend);

/// Sample k is the integral of the input, taken as a step function, from k f to (k + 1) f.
Series downsample(const Series& samples, const Stage& stage);

/// As the source's own clock would have sampled them. `duration` is the whole observation's.
std::vector<float> resample(std::span<const float> samples, double tsamp, const Frame& frame,
                            const Motion& motion);

}  // namespace pleat::reference
