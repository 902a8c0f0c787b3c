#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/log.hpp"
#include "base/maths/medians.hpp"
#include "base/parallel.hpp"
#include "formats/common/stored_values.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr float kLargest = std::numeric_limits<float>::max();

struct Extent {
  float least = kLargest;
  float greatest = -kLargest;
  Count missing = 0;

  /// Also turns infinities into NaN.
  void include(std::span<float> piece) {
    float low = kLargest;
    float high = -kLargest;
    float poison = 0;  // stays 0 unless a sample is not finite
    const float* values = piece.data();
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : poison) simdlen(16)
    for (std::size_t i = 0; i < piece.size(); ++i) {
      low = values[i] < low ? values[i] : low;
      high = values[i] > high ? values[i] : high;
      poison += values[i] * 0;
    }
    if (poison == 0) {
      least = std::min(least, low);
      greatest = std::max(greatest, high);
      return;
    }
    for (float& value : piece) {
      if (std::isfinite(value)) {
        least = std::min(least, value);
        greatest = std::max(greatest, value);
      } else {
        value = kMissingValue;
        ++missing;
      }
    }
  }
};

/// The median of a few finite values spread over [0, count), or 0 if there is none.
template <typename ValueAt>
double typical_of(Count count, const ValueAt& value_at) {
  constexpr Count kProbes = 101;
  std::vector<double> values;
  for (Count probe = 0; probe < kProbes; ++probe) {
    for (Count i = probe * count / kProbes; i < (probe + 1) * count / kProbes; ++i) {
      const double value = value_at(i);
      if (!std::isfinite(value)) continue;
      values.push_back(value);
      break;
    }
  }
  return values.empty() ? 0 : median_of(std::move(values), Middle::upper);
}

/// `padding` of the missing samples call for no warning.
SampleScale conclude(std::span<const float> samples, const Extent& extent, const std::string& name,
                     Count padding) {
  const Count count = std::ssize(samples);
  if (extent.missing == count) throw InputError("{}: every sample is NaN or infinite", name);
  if (extent.least == extent.greatest) throw InputError("{}: the data are constant", name);
  const double range = double{extent.greatest} - extent.least;
  if (range > 1e37 || range < 1e-37) {
    throw InputError("{}: the samples span {:g}; they must span 1e-37 to 1e37. Check --dtype", name,
                     range);
  }
  if (extent.missing > padding) {
    log::warning("{}: {} of {} samples are NaN or infinite or in gaps, and are left out", name,
                 extent.missing - padding, count);
  }
  return {.pivot = static_cast<float>(typical_of(count, [&](Count i) { return samples[i]; })),
          .gain = std::ldexp(1.0F, -std::ilogb(range))};
}

/// `subtract` comes off doubles.
void read_piece(const StoredValues& values, Count first, std::span<float> piece, double subtract) {
  if (values.type != SampleType::float64) return values.read(first, piece);
  std::vector<double> stored(piece.size());
  values.file->read(values.offset + bytes_of<double>(first), bytes_of<double>(std::ssize(piece)),
                    stored.data());
  std::ranges::transform(stored, piece.begin(),
                         [&](double value) { return static_cast<float>(value - subtract); });
}

/// An offset must come off doubles before they are narrowed.
double stored_offset(const InputFile& file, const SeriesHeader& header) {
  if (header.type != SampleType::float64) return 0;
  return typical_of(header.shape.samples, [&](Count i) {
    double value = 0;
    file.read(header.data_offset + bytes_of<double>(i), sizeof value, &value);
    return value;
  });
}

}  // namespace

void keep_long_gaps(SeriesHeader& header) {
  std::erase_if(header.padding,
                [&](const Interval& gap) { return gap.size() <= header.shape.samples / 1024; });
}

double typical_value(std::span<const double> values) {
  return typical_of(std::ssize(values), [&](Count i) { return values[i]; });
}

double narrow_samples(std::span<float> samples,
                      const std::function<void(Count, std::span<double>)>& read) {
  constexpr Count kLongPiece = 1 << 20;  // long, as each may cost the unpacking of a whole chunk
  std::vector<double> piece;
  std::optional<double> offset;
  for (Count first = 0; first < std::ssize(samples); first += kLongPiece) {
    piece.resize(std::min(kLongPiece, std::ssize(samples) - first));
    read(first, piece);
    if (!offset && std::ranges::any_of(piece, [](double value) { return std::isfinite(value); })) {
      offset = typical_value(piece);
    }
    std::ranges::transform(piece, samples.begin() + first, [&](double value) {
      return static_cast<float>(value - offset.value_or(0));
    });
  }
  return offset.value_or(0);
}

SampleScale read_samples(const SeriesHeader& header, std::span<float> samples, int threads,
                         bool warns) {
  static_assert(std::endian::native == std::endian::little);
  const Count count = header.shape.samples;
  const auto file = header.load ? nullptr : std::make_shared<InputFile>(header.data_path);
  const StoredValues values{file, header.data_offset, 8 * sample_bytes(header.type), header.type};
  const double offset = file ? stored_offset(*file, header) : header.load(samples.first(count));

  std::vector<Extent> extents(threads);
  // Samples that only the header says are missing, of which opening warned.
  std::atomic<Count> padding = 0;
  parallel_for(ceil_div(count, kValuesInCache), threads, [&](Count index, int thread) {
    const Count first = index * kValuesInCache;
    const auto piece = samples.subspan(first, std::min(kValuesInCache, count - first));
    if (file) read_piece(values, first, piece, offset);
    if (header.inverted) std::ranges::transform(piece, piece.begin(), std::negate());
    for (const Interval& gap : header.padding) {
      const Count end = std::min(gap.end, first + std::ssize(piece));
      Count blanked = 0;
      for (Count i = std::max(gap.begin, first); i < end; ++i) {
        blanked += std::isnan(std::exchange(samples[i], kMissingValue)) ? 0 : 1;
      }
      padding += blanked;
    }
    extents[thread].include(piece);
  });
  Extent extent;
  for (const Extent& part : extents) {
    extent = {std::min(extent.least, part.least), std::max(extent.greatest, part.greatest),
              extent.missing + part.missing};
  }
  // Time in which no events were recorded is no fault.
  SampleScale scale =
      conclude(samples.first(count), extent, header.path,
               warns && !header.format.ends_with(kEventsFormat) ? padding.load() : count);
  scale.zero = header.inverted ? offset : -offset;
  return scale;
}

SampleScale examine_samples(std::span<float> samples, const std::string& name) {
  Extent extent;
  extent.include(samples);
  return conclude(samples, extent, name, 0);
}

Count sample_bytes(SampleType type) {
  constexpr std::array<Count, 6> kBytes{1, 1, 2, 2, 4, 8};
  return kBytes.at(static_cast<std::size_t>(type));
}

std::string_view sample_type_name(SampleType type) {
  constexpr std::array kNames{"int8", "uint8", "int16", "uint16", "float32", "float64"};
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace pleat
