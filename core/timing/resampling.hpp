#pragma once

#include <span>
#include <vector>

#include "timing/source_clock.hpp"

// A motion is taken out by dropping or repeating single samples, which keeps noise white.
namespace pleat {

/// The greatest share by which a motion may change a frequency over the data.
constexpr double kMaxFrequencyDrift = 0.02;

/// From `first` until the next run, sample i of the result is sample i + shift of the series.
struct Run {
  Count first = 0;
  Count shift = 0;
};

/// Each sample of the result is the one being recorded when the source's clock is at its centre.
/// The series may be only the start of the frame's observation.
std::vector<Run> resampling_runs(const Shape& shape, const Frame& frame, const Motion& motion);

/// For any motion that may be searched.
Count most_runs(Count samples);

/// Samples from beyond the end are missing.
void resample(std::span<const float> series, std::span<const Run> runs, std::span<float> result);

}  // namespace pleat
