#pragma once

#include <span>
#include <vector>

#include "clean/series/noise_model.hpp"

namespace pleat {

/// Finds mains hum in a series' spectrum, by three questions about the power in some bands: is
/// there any, how far does it wander, and which harmonics and aliases does it have?
class MainsFinder {
 public:
  /// Keeps references.
  MainsFinder(const ConditioningPlan& plan, std::span<const Mains> supplies);

  /// The bands of Fourier bins that it needs to know about next. Empty once it is done.
  [[nodiscard]] const std::vector<Interval>& question() const { return question_; }
  void answer(std::span<const BandPower> powers, const NoiseFit& noise);

  /// As it was measured; only if there are lines.
  [[nodiscard]] const Mains& found() const { return found_; }
  /// What to remove, as the coadds show it. Hz, sorted and disjoint.
  [[nodiscard]] const std::vector<Bounds<double>>& lines() const { return lines_; }
  /// Whether coadds of this rate will do to remove it.
  [[nodiscard]] bool is_resolved() const { return is_resolved_; }

 private:
  enum class Topic { presence, wander, harmonics };

  void take_presence(std::span<const BandPower> powers, const NoiseFit& noise);
  void take_wander(std::span<const BandPower> powers, const NoiseFit& noise);
  void take_harmonics(std::span<const BandPower> powers, const NoiseFit& noise);
  void ask(Bounds<double> hz);
  [[nodiscard]] Bounds<double> alias_of(Bounds<double> hz) const;
  [[nodiscard]] Bounds<double> reach_of(const Mains& supply, double harmonic) const;

  const ConditioningPlan* plan_;
  Topic topic_ = Topic::presence;
  std::vector<Interval> question_;
  std::vector<Bounds<double>> asked_;  // Hz, before aliasing
  std::span<const Mains> supplies_;
  Mains found_;
  Bounds<double> free_{0, HUGE_VAL};  // Hz; a fundamental that has no other line
  bool may_be_source_ = false;
  bool is_resolved_ = true;
  double strongest_ = 1;  // harmonic
  std::vector<Bounds<double>> lines_;
};

}  // namespace pleat
