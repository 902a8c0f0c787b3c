#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "backend/series_passes.hpp"

namespace pleat {

/// The pyramid of one series in host memory, summed in `Real`.
template <typename Real>
class HostPyramid {
 public:
  struct Sum {
    Real mean = 0;
    Real count = 0;

    void add(const Sum& other) {
      count += other.count;
      if (other.count > 0) mean += (other.mean - mean) * (other.count / count);
    }
    [[nodiscard]] BlockMean node() const {
      return {static_cast<float>(mean), static_cast<float>(count)};
    }
  };

  explicit HostPyramid(const ConditioningPlan& plan) : plan_(&plan), sums_(plan.starts.back()) {}

  void stand_on(std::span<const float> samples, float pivot) {
    samples_ = samples;
    pivot_ = pivot;
  }
  [[nodiscard]] std::span<const float> samples() const { return samples_; }

  /// Empty beyond the ends.
  [[nodiscard]] Sum at(int level, Count node) const {
    if (node < 0 || node >= plan_->nodes[level]) return {};
    if (level > 0) return sums_[plan_->starts[level] + node];
    return std::isnan(samples_[node]) ? Sum{} : Sum{Real{samples_[node]} - pivot_, 1};
  }

  /// Once the level below is built.
  void build(int level, Interval nodes) {
    Sum* own = &sums_[plan_->starts[level]];
    for (Count node = nodes.begin; node < nodes.end; ++node) {
      if (level == 1 && 4 * node + 4 <= plan_->shape.samples) {
        const auto quarter = [&](Count i) { return (Real{samples_[4 * node + i]} - pivot_) / 4; };
        own[node] = {(quarter(0) + quarter(1)) + (quarter(2) + quarter(3)), 4};
        if (!std::isnan(own[node].mean)) continue;
      }
      own[node] = joined(level - 1, 4 * node);
    }
  }

  /// From a node to the next.
  [[nodiscard]] Real difference(int level, Count node) const {
    const Sum own = at(level, node);
    const Sum next = at(level, node + 1);
    return scaled_difference(own.mean, own.count, next.mean, next.count);
  }

  /// A quick test of whether the means of a node and the next differ by over `least`.
  [[nodiscard]] bool may_jump(int level, Count node, Real least) const {
    if (level == 0) return std::abs(samples_[node + 1] - samples_[node]) > least;
    const Sum* own = &sums_[plan_->starts[level] + node];
    return std::abs(own[1].mean - own[0].mean) > least;
  }

  /// From the largest nodes that lie within it.
  [[nodiscard]] Sum over(Interval stretch) const {
    Sum sum;
    for (int level = 0; stretch.size() > 0;
         ++level, stretch = {stretch.begin / 4, stretch.end / 4}) {
      const bool is_top = level + 1 == plan_->levels();
      while (stretch.size() > 0 && (is_top || stretch.begin % 4 != 0))
        sum.add(at(level, stretch.begin++));
      while (stretch.size() > 0 && stretch.end % 4 != 0) sum.add(at(level, --stretch.end));
    }
    return sum;
  }

  /// The two nodes on either side of a place, each weighted by how near it is.
  [[nodiscard]] Sum about(int level, Count halves) const {
    const Count width = ConditioningPlan::node_samples(level);
    const Count next = (halves + width) >> (2 * level + 1);
    const Real beyond =
        static_cast<Real>((halves + width) & (2 * width - 1)) / static_cast<Real>(2 * width);
    Sum near = at(level, next - 1);
    Sum far = at(level, next);
    near.count *= 1 - beyond;
    far.count *= beyond;
    near.add(far);
    return near;
  }

  /// What stands in for a missing sample, `halves` half samples from the start. See SeriesWork.
  [[nodiscard]] Real bridge(Count halves, const SeriesWork& work) const {
    Real value = work.level;
    for (int level = plan_->levels() - 1; level > 0; --level) {
      if (work.trust[level] == 0) continue;
      const Sum near = about(level, halves);
      const Real fullness =
          2 * near.count /
          (static_cast<Real>(ConditioningPlan::node_samples(level)) * work.present);
      value += work.trust[level] * std::min<Real>(fullness, 1) * (near.mean - value);
    }
    return value;
  }

 private:
  [[nodiscard]] Sum joined(int level, Count first) const {
    Sum sum;
    for (Count node = first; node < first + 4; ++node) {
      const Sum part = at(level, node);
      sum = {sum.mean + part.mean * (part.count / scale(level)), sum.count + part.count};
    }
    return {sum.count > 0 ? sum.mean * (scale(level) / sum.count) : 0, sum.count};
  }
  /// The most samples in four nodes. Sums over it cannot overflow.
  static Real scale(int level) {
    return static_cast<Real>(ConditioningPlan::node_samples(level + 1));
  }

  const ConditioningPlan* plan_;
  std::span<const float> samples_;
  Real pivot_ = 0;
  std::vector<Sum> sums_;
};

}  // namespace pleat
