#include "backend/cpu/spectra/spectra_loops.hpp"

#include <algorithm>
#include <cmath>

#include "model/cleaning.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/spectra/spectra_loops.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pleat::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

/// Calls body(tag, i) for whole vectors, and then for single lanes.
template <typename T, typename Body>
HWY_INLINE void across(Count count, const Body& body) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<Count>(hn::Lanes(d));
  Count i = 0;
  for (; i + lanes <= count; i += lanes) body(d, i);
  for (; i < count; ++i) body(hn::CappedTag<T, 1>(), i);
}

template <typename D>
HWY_INLINE void add_to(D d, hn::Vec<D> value, hn::TFromD<D>* sum) {
  hn::StoreU(hn::Add(hn::LoadU(d, sum), value), d, sum);
}

template <typename D>
HWY_INLINE hn::Vec<D> load_bytes(D /*tag*/, const std::uint8_t* bytes) {
  const auto narrow = hn::LoadU(hn::Rebind<std::uint8_t, D>(), bytes);
  return hn::ConvertTo(D(), hn::PromoteTo(hn::RebindToSigned<D>(), narrow));
}

template <typename D>
HWY_INLINE hn::Vec<D> clipped(D d, hn::Vec<D> value) {
  return hn::Min(hn::Max(value, hn::Set(d, -kClipSigmas)), hn::Set(d, kClipSigmas));
}

/// Adds a value, unless it is NaN.
template <typename D>
HWY_INLINE void accumulate(D d, hn::Vec<D> value, float* count, float* sum, float* squares) {
  const auto present = hn::Eq(value, value);
  value = hn::IfThenElseZero(present, value);
  add_to(d, hn::IfThenElseZero(present, hn::Set(d, 1)), count);
  add_to(d, value, sum);
  add_to(d, hn::Mul(value, value), squares);
}

/// A factor that is known when it is compiled lets the sums be vectorised.
template <Count kFactor>
HWY_INLINE void sum_runs(const std::int16_t* row, Count factor, Count length, std::int32_t* sums) {
  if (kFactor > 0) factor = kFactor;
#pragma omp simd
  for (Count i = 0; i < length; ++i) {
    std::int32_t sum = 0;
    for (Count k = 0; k < factor; ++k) sum += row[i * factor + k];
    sums[i] = sum;
  }
}

}  // namespace

void widen_in_lanes(const std::uint8_t* bytes, Count channels, bool has_missing, float* spectrum) {
  const float missing = has_missing ? kMissingByte : -1;
  across<float>(channels, [=](auto d, Count c) HWY_ATTR {
    const auto value = load_bytes(d, bytes + c);
    hn::StoreU(hn::IfThenElse(hn::Eq(value, hn::Set(d, missing)), hn::Set(d, NAN), value), d,
               spectrum + c);
  });
}

void measure_in_lanes(const float* spectrum, Count channels, bool ends_run,
                      const ChannelSums& arrays) {
  const ChannelSums to = arrays;  // stores may alias the original
  across<float>(channels, [=](auto d, Count c) HWY_ATTR {
    const auto value = hn::LoadU(d, spectrum + c);
    const auto is_first = hn::Eq(hn::LoadU(d, to.count + c), hn::Zero(d));
    const auto pivot = hn::IfThenElse(is_first, value, hn::LoadU(d, to.pivot + c));
    hn::StoreU(pivot, d, to.pivot + c);
    accumulate(d, hn::Sub(value, pivot), to.count + c, to.sum + c, to.squares + c);
    add_to(d, hn::Sub(value, pivot), to.open_run + c);
    if (!ends_run) return;
    const auto mean = hn::Mul(hn::LoadU(d, to.open_run + c), hn::Set(d, 1.0F / kRunSpectra));
    accumulate(d, mean, to.runs + c, to.run_sum + c, to.run_squares + c);
    hn::StoreU(hn::Zero(d), d, to.open_run + c);
  });
}

void add_cleaned_in_lanes(float* spectrum, Count channels, const BlockCleaning& cleaning,
                          float* sums) {
  const BlockCleaning block = cleaning;
  const auto scaled_or = [=](auto d, Count c, auto otherwise) HWY_ATTR {
    const auto value = hn::LoadU(d, spectrum + c);
    const auto good =
        hn::And(hn::Eq(value, value), hn::Eq(load_bytes(d, block.flagged + c), hn::Zero(d)));
    const auto scaled =
        hn::Mul(hn::Sub(value, hn::LoadU(d, block.means + c)), hn::LoadU(d, block.gains + c));
    return hn::IfThenElse(good, clipped(d, scaled), otherwise);
  };
  if (!block.zero_dm) {
    return across<float>(channels, [=](auto d, Count c) HWY_ATTR {
      add_to(d, scaled_or(d, c, clipped(d, hn::LoadU(d, block.fills + c))), sums + c);
    });
  }

  // A sum for each place in a cache line, so that the order is the same for every vector width.
  constexpr Count kPlaces = 16;
  float counts[kPlaces + hn::MaxLanes(hn::ScalableTag<float>())] = {};
  float totals[std::size(counts)] = {};
  float squares[std::size(counts)] = {};
  across<float>(channels, [&](auto d, Count c) HWY_ATTR {
    const auto value = scaled_or(d, c, hn::Set(d, NAN));
    hn::StoreU(value, d, spectrum + c);
    accumulate(d, value, counts + c % kPlaces, totals + c % kPlaces, squares + c % kPlaces);
  });
  float count = 0;
  float total = 0;
  for (std::size_t place = 0; place < std::size(counts); ++place) {
    count += counts[place];
    total += totals[place];
  }
  across<float>(channels, [=](auto d, Count c) HWY_ATTR {
    const auto value = hn::LoadU(d, spectrum + c);
    const auto rest = clipped(d, hn::Sub(value, hn::Set(d, total / count)));
    add_to(d, hn::IfThenElseZero(hn::Eq(value, value), rest), sums + c);
  });
}

void quantise_in_lanes(float* sums, Count channels, float scale, std::int16_t* counts) {
  across<float>(channels, [=](auto d, Count c) HWY_ATTR {
    const hn::Rebind<std::int16_t, decltype(d)> narrow;
    const auto rounded = hn::NearestInt(hn::Mul(hn::LoadU(d, sums + c), hn::Set(d, scale)));
    hn::StoreU(hn::DemoteTo(narrow, rounded), narrow, counts + c);
    hn::StoreU(hn::Zero(d), d, sums + c);
  });
}

// Four rows at a time, which saves most of the loads and stores of the sums.
void sum_in_lanes(std::span<const std::int16_t* const> rows, Count length, std::int32_t* sums) {
  const auto add = [&](auto... starts) HWY_ATTR {
    across<std::int32_t>(length, [&](auto d, Count i) HWY_ATTR {
      const hn::Rebind<std::int16_t, decltype(d)> narrow;
      auto sum = hn::LoadU(d, sums + i);
      ((sum = hn::Add(sum, hn::PromoteTo(d, hn::LoadU(narrow, starts + i)))), ...);
      hn::StoreU(sum, d, sums + i);
    });
  };
  std::fill_n(sums, length, 0);
  std::size_t r = 0;
  for (; r + 4 <= rows.size(); r += 4) add(rows[r], rows[r + 1], rows[r + 2], rows[r + 3]);
  for (; r < rows.size(); ++r) add(rows[r]);
}

void scale_in_lanes(const std::int32_t* sums, Count length, float gain, std::int16_t* counts) {
  across<float>(length, [=](auto d, Count i) HWY_ATTR {
    const hn::Rebind<std::int16_t, decltype(d)> narrow;
    const auto sum = hn::ConvertTo(d, hn::LoadU(hn::RebindToSigned<decltype(d)>(), sums + i));
    hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(hn::Mul(sum, hn::Set(d, gain)))), narrow,
               counts + i);
  });
}

void decimate_in_lanes(const std::int16_t* row, Count factor, float gain, Count length,
                       std::int16_t* counts) {
  constexpr Count kAtOnce = 512;
  std::int32_t sums[kAtOnce];
  for (Count first = 0; first < length; first += kAtOnce) {
    const Count count = std::min(kAtOnce, length - first);
    const std::int16_t* from = row + first * factor;
    factor == 1   ? sum_runs<1>(from, factor, count, sums)
    : factor == 2 ? sum_runs<2>(from, factor, count, sums)
    : factor == 4 ? sum_runs<4>(from, factor, count, sums)
                  : sum_runs<0>(from, factor, count, sums);
    scale_in_lanes(sums, count, gain, counts + first);
  }
}

}  // namespace pleat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pleat::cpu {

HWY_EXPORT(widen_in_lanes);
HWY_EXPORT(measure_in_lanes);
HWY_EXPORT(add_cleaned_in_lanes);
HWY_EXPORT(quantise_in_lanes);
HWY_EXPORT(sum_in_lanes);
HWY_EXPORT(scale_in_lanes);
HWY_EXPORT(decimate_in_lanes);

void widen_bytes(const std::uint8_t* bytes, Count channels, bool has_missing, float* spectrum) {
  HWY_DYNAMIC_DISPATCH(widen_in_lanes)(bytes, channels, has_missing, spectrum);
}

void measure_spectrum(const float* spectrum, Count channels, bool ends_run,
                      const ChannelSums& sums) {
  HWY_DYNAMIC_DISPATCH(measure_in_lanes)(spectrum, channels, ends_run, sums);
}

void add_cleaned(float* spectrum, Count channels, const BlockCleaning& cleaning, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_cleaned_in_lanes)(spectrum, channels, cleaning, sums);
}

void quantise_sums(float* sums, Count channels, float scale, std::int16_t* counts) {
  HWY_DYNAMIC_DISPATCH(quantise_in_lanes)(sums, channels, scale, counts);
}

void sum_rows(std::span<const std::int16_t* const> rows, Count length, std::int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(sum_in_lanes)(rows, length, sums);
}

void scale_sums(const std::int32_t* sums, Count length, float gain, std::int16_t* counts) {
  HWY_DYNAMIC_DISPATCH(scale_in_lanes)(sums, length, gain, counts);
}

void decimate_row(const std::int16_t* row, Count factor, float gain, Count length,
                  std::int16_t* counts) {
  HWY_DYNAMIC_DISPATCH(decimate_in_lanes)(row, factor, gain, length, counts);
}

}  // namespace pleat::cpu
#endif
