#include "backend/cpu/spectra/store_components.hpp"

#include <algorithm>

#include "backend/cpu/spectra/spectra_loops.hpp"

namespace pleat::cpu {
namespace {

/// `first` is the sample of the series that sums[0] takes.
void add_component(const Component& own, Count first, Count subband, std::span<float> sums) {
  const Count last = std::ssize(own.values) - 1;
  for (Count i = 0; i < std::ssize(sums);) {
    const Count coadd = std::min(std::max<Count>(first + i, 0) >> own.coadd_bits, last);
    const Count part = coadd >> own.part_bits;
    const float weight = own.weights[part * own.subbands + subband];
    Count end = std::ssize(sums);
    if (own.coadd_bits == 0 && first + i >= 0 && coadd < last) {
      end = std::min(end, std::min((part + 1) << own.part_bits, last) - first);
#pragma omp simd
      for (Count k = i; k < end; ++k) sums[k] += weight * own.values[first + k];
    } else {
      if (coadd < last) end = std::min(end, ((coadd + 1) << own.coadd_bits) - first);
      const float value = weight * own.values[coadd];
      for (Count k = i; k < end; ++k) sums[k] += value;
    }
    i = end;
  }
}

}  // namespace

void add_model(const Components& model, std::span<const ComponentPlace> places, int sign,
               Interval samples, std::int16_t* store, Count pitch) {
  const Count rows = std::ssize(places) / std::ssize(model);
  std::vector<float> sums(samples.size());
  std::vector<std::int16_t> counts(samples.size());
  std::span<const ComponentPlace> counted;
  for (Count row = 0; row < rows; ++row) {
    const auto own = places.subspan(row * model.size(), model.size());
    if (own.front().subband < 0) continue;
    // With no sweep, the rows of a sub-band are alike.
    if (!std::ranges::equal(own, counted)) {
      for (std::size_t c = 0; c < model.size(); ++c)
        add_component(model[c], own[c].first + samples.begin, own[c].subband, sums);
      quantise_sums(sums.data(), samples.size(), static_cast<float>(sign) * store_unit(rows),
                    counts.data());
      counted = own;
    }
    std::int16_t* to = store + row * pitch + samples.begin;
#pragma omp simd
    for (Count i = 0; i < samples.size(); ++i)
      to[i] = static_cast<std::int16_t>(to[i] + std::max<std::int16_t>(counts[i], -INT16_MAX));
  }
}

}  // namespace pleat::cpu
