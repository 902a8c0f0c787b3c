#include "backend/cpu/residuals.hpp"

#include <cmath>

#include "base/numbers.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/residuals.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pleat::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

Moments subtract_line_in_lanes(const float* samples, Count size, double start, double slope,
                               double* residuals) {
  Moments moments;
  Count i = 0;
#if HWY_HAVE_FLOAT64
  const hn::ScalableTag<double> d;
  const hn::Rebind<float, decltype(d)> narrow;
  const auto lanes = static_cast<Count>(hn::Lanes(d));
  auto index = hn::Iota(d, 0);
  auto count = hn::Zero(d);
  auto sum = hn::Zero(d);
  auto squares = hn::Zero(d);
  for (; i + lanes <= size; i += lanes) {
    const auto line = hn::MulAdd(index, hn::Set(d, slope), hn::Set(d, start));
    const auto difference = hn::Sub(hn::PromoteTo(d, hn::LoadU(narrow, samples + i)), line);
    const auto missing = hn::IsNaN(difference);
    const auto residual = hn::IfThenZeroElse(missing, difference);
    hn::StoreU(residual, d, residuals + i);
    count = hn::Add(count, hn::IfThenZeroElse(missing, hn::Set(d, 1)));
    sum = hn::Add(sum, residual);
    squares = hn::Add(squares, hn::Mul(residual, residual));
    index = hn::Add(index, hn::Set(d, static_cast<double>(lanes)));
  }
  moments = {.count = hn::GetLane(hn::SumOfLanes(d, count)),
             .sum = hn::GetLane(hn::SumOfLanes(d, sum)),
             .squares = hn::GetLane(hn::SumOfLanes(d, squares))};
#endif
  for (; i < size; ++i) {
    const double residual = samples[i] - (start + static_cast<double>(i) * slope);
    residuals[i] = std::isnan(residual) ? 0 : residual;
    if (!std::isnan(residual)) moments.add(residual);
  }
  return moments;
}

}  // namespace pleat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pleat::cpu {

HWY_EXPORT(subtract_line_in_lanes);

Moments subtract_line(std::span<const float> samples, double start, double slope,
                      double* residuals) {
  return HWY_DYNAMIC_DISPATCH(subtract_line_in_lanes)(samples.data(), std::ssize(samples), start,
                                                      slope, residuals);
}

}  // namespace pleat::cpu
#endif
