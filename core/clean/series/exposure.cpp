#include "clean/series/exposure.hpp"

#include <algorithm>
#include <cmath>

#include "plan/skew.hpp"

namespace pleat {
namespace {

/// A boxcar with few samples in it would otherwise get an S/N from next to nothing.
constexpr double kLeastCovered = 0.25;
/// The weight of a count at the middle of a Gaussian template, over that in its boxcar.
constexpr double kTemplateSkew = 1.25;

}  // namespace

Exposure::Exposure(std::span<const BlockMean> nodes, const ConditioningPlan& plan)
    : counts_before_{0},
      node_seconds_(static_cast<double>(ConditioningPlan::node_samples(plan.exposure_level)) *
                    plan.shape.tsamp),
      duration_(plan.shape.duration()) {
  const Count long_gap = ceil_div(std::ssize(nodes), 1024);
  Count empty = 0;
  for (const BlockMean& node : nodes) {
    counts_before_.push_back(counts_before_.back() + node.count);
    empty = node.count == 0 ? empty + 1 : 0;
    long_gaps_ += empty == long_gap ? 1 : 0;
  }
}

double Exposure::count_before(double time) const {
  const double place =
      std::clamp(time / node_seconds_, 0.0, static_cast<double>(counts_before_.size() - 1));
  const Count node = std::min(static_cast<Count>(place), std::ssize(counts_before_) - 2);
  return std::lerp(counts_before_[node], counts_before_[node + 1],
                   place - static_cast<double>(node));
}

double Exposure::share_in(const Peak& peak, double duration) const {
  const double duty = peak.duty_cycle();
  if (counts_before_.empty() && duration > 0) {
    const auto covered_by = [&](double turns) {
      const double since_edge = turns + duty / 2 - peak.phase();
      return std::floor(since_edge) * duty + std::min(since_edge - std::floor(since_edge), duty);
    };
    return (covered_by(duration / peak.period) - covered_by(0)) * peak.period / duration;
  }
  if (counts_before_.empty() || peak.period < 2 * node_seconds_) return duty;
  double count = 0;
  const auto turns = static_cast<Count>(duration_ / peak.period);
  for (Count turn = -1; turn <= turns; ++turn) {
    const double start = (static_cast<double>(turn) + peak.phase() - duty / 2) * peak.period;
    count += count_before(start + duty * peak.period) - count_before(start);
  }
  return count / counts_before_.back();
}

void calibrate_peaks(std::vector<Peak>& peaks, const Exposure& exposure, double skew,
                     const Plan& plan) {
  std::vector<Peak> kept;
  for (Peak& peak : peaks) {
    const double even = peak.duty_cycle();
    const bool is_fourier = plan.ranges[peak.range].is_fourier();
    const double share = exposure.share_in(peak, is_fourier ? plan.shape.duration() : 0);
    const double variance = std::max(share * (1 - share), kLeastCovered * even * (1 - even));
    peak.snr *= static_cast<float>(std::sqrt(even * (1 - even) / variance));
    const double own_skew = boxcar_skew(is_fourier ? kTemplateSkew * skew : skew,
                                        std::clamp(share, kLeastCovered * even, 0.5));
    if ((share == even && skew == 0) ||
        deviate_of(peak.snr, own_skew) >= plan.least_snr(peak.range))
      kept.push_back(peak);
  }
  peaks = std::move(kept);
}

}  // namespace pleat
