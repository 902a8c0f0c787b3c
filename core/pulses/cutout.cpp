#include "pulses/cutout.hpp"

#include <algorithm>
#include <bit>

namespace pleat {

CutoutRequest::Span CutoutRequest::span_in(Count samples, double tsamp) const {
  const auto factor = static_cast<Count>(
      std::bit_floor(static_cast<std::uint64_t>(std::max(step / tsamp * (1 + 1e-6), 1.0))));
  const Count all = std::max<Count>(samples, 0) / factor;
  const Count first = std::clamp<Count>(static_cast<Count>(time / tsamp) / factor - kCoadds / 2, 0,
                                        std::max<Count>(all - kCoadds, 0));
  return {factor, {first, std::min(first + kCoadds, all)}};
}

}  // namespace pleat
