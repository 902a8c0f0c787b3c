#include "clean/spectra/row_set.hpp"

#include "base/wide_loops.hpp"

namespace pleat {

PLEAT_WIDE_LOOPS void add_scaled(std::span<const float> values, double weight,
                                 std::span<float> sum) {
  const auto factor = static_cast<float>(weight);
#pragma omp simd
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * values[i];
}

}  // namespace pleat
