#pragma once

#include <optional>
#include <vector>

#include "plan/ranges.hpp"

// Which periods are folded in the Fourier domain, and with how many bins.
namespace pleat {

/// Seconds. Under it the tree is too slow for a blind search, and pulses are wide.
constexpr double kFastPeriod = 0.1;
/// The largest that is made unasked. It takes up to 3 GiB.
constexpr Count kAffordableSpectrum = Count{1} << 28;

inline bool is_fast(const Range& range) {
  return range.method == Method::fourier && range.period.max <= kFastPeriod;
}

/// Whether any range may be. Unless it is asked for, that takes whitened series and S/N as it is by
/// default.
bool allows_fourier(const Settings& settings);

/// Whether it is the faster method for a range of the tree's, and as exact.
bool suits_fourier(const Range& range, const Settings& settings, const Shape& shape);

/// The default ranges of the periods under kFastPeriod.
std::vector<Range> fast_tiers(Bounds<double> period);

/// A range of the tree's, with a power of two for its bins. It is split where its periods have too
/// few samples for those.
std::vector<Range> as_fourier(const Range& range, double tsamp);

/// With no more bins than pulses need that are smeared by `smearing` seconds or more, and without
/// the periods that are then washed out.
std::optional<Range> under_smearing(Range range, double smearing);

}  // namespace pleat
