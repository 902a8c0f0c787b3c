#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>

namespace pleat {

/// Sizes, counts and indices.
using Count = std::int64_t;

constexpr Count kMebibyte = Count{1} << 20;

constexpr double kSigmasInFwhm = 2.3548;
constexpr double kSecondsInDay = 86400;

/// The half-open interval [begin, end).
struct Interval {
  Count begin = 0;
  Count end = 0;

  [[nodiscard]] Count size() const { return end - begin; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

/// Inclusive bounds.
template <typename T>
struct Bounds {
  T min{};
  T max{};

  friend bool operator==(const Bounds&, const Bounds&) = default;
};

constexpr Count ceil_div(Count value, Count divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr Count round_up(Count value, Count multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// The least k with 2^k >= value, for value >= 1.
constexpr int ceil_log2(Count value) {
  return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value - 1)));
}

/// The fraction of a turn, where a whole one is 2^32, so that sums wrap as phases do.
inline std::uint32_t fixed_phase(double turns) {
  return static_cast<std::uint32_t>(static_cast<Count>((turns - std::floor(turns)) * 0x1p32));
}

template <typename T>
constexpr Count bytes_of(Count count) {
  return count * static_cast<Count>(sizeof(T));
}

}  // namespace pleat
