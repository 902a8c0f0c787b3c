#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/numbers.hpp"

namespace pleat {

/// All that a plan needs to know of a series.
struct Shape {
  Count samples = 0;
  double tsamp = 0;  // seconds

  [[nodiscard]] double duration() const { return static_cast<double>(samples) * tsamp; }
  friend bool operator<(const Shape& a, const Shape& b) {
    return std::pair(a.samples, a.tsamp) < std::pair(b.samples, b.tsamp);
  }
};

/// The half-open interval [begin, end).
struct Interval {
  Count begin = 0;
  Count end = 0;

  [[nodiscard]] Count size() const { return end - begin; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

enum class SampleType { int8, uint8, int16, uint16, float32, float64 };

/// What a file says of its series, and where the samples lie.
struct SeriesHeader {
  std::string path;    // as the user named it
  std::string format;  // presto, sigproc or raw
  std::string source;
  std::string telescope;
  std::optional<double> mjd;  // of the first sample
  std::optional<double> dm;   // pc/cm^3
  std::optional<bool> barycentric;
  Shape shape;                    // without trailing padding
  std::vector<Interval> padding;  // samples within `shape` that are not data

  std::string data_path;
  Count data_offset = 0;  // bytes
  SampleType type = SampleType::float32;
};

/// Where a series' values lie, so that single precision loses nothing to their offset or their
/// unit. Back ends work on (sample - pivot) * gain. Missing samples are NaN.
struct SampleScale {
  float pivot = 0;  // a typical sample
  float gain = 1;   // a power of two that brings the samples' range to about 1
  double zero = 0;  // the sample that stands for a recorded value of 0
};

}  // namespace pleat
