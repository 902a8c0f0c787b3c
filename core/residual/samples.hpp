#pragma once

#include "residual/residual.hpp"

namespace pleat {

/// An observation's samples and their weights, where one machine keeps them. The calls are a
/// Residual's, and each says what it is to be without.
class Samples {
 public:
  /// One that is given again is the same, so what was made for it may be kept.
  using Without = std::shared_ptr<const Subtraction>;

  virtual ~Samples() = default;
  virtual std::vector<MadeSeries> fill(const Without& without, const RangeGroup& group,
                                       std::span<const Count> members, SeriesBank& bank,
                                       int threads) = 0;
  [[nodiscard]] virtual FoldPlan plan_fold(Count series, const Guess& guess,
                                           Count subints) const = 0;
  virtual void fold(const Without& without, std::span<const FoldRequest> requests, Count subbands,
                    const FoldRoom& room, const CubeSink& sink) = 0;
  virtual std::vector<Cutout> cut(const Without& without, std::span<const CutoutRequest> requests,
                                  const FoldRoom& room) = 0;
};

}  // namespace pleat
