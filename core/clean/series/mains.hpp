#pragma once

#include <span>
#include <vector>

#include "clean/series/noise_model.hpp"

namespace pleat {

/// Finds mains hum in a series' spectrum, by three questions about the power in some bands: is
/// there any, how far does it wander, and which harmonics and aliases does it have?
class MainsFinder {
 public:
  /// Keeps a reference to the plan.
  explicit MainsFinder(const ConditioningPlan& plan);

  /// The bands of Fourier bins that it needs to know about next. Empty once it is done.
  [[nodiscard]] const std::vector<Interval>& question() const { return question_; }
  void answer(std::span<const BandPower> powers, const NoiseFit& noise);

  /// Hz, or 0 if none was found.
  [[nodiscard]] double frequency() const { return lines_.empty() ? 0 : nominal_; }
  /// What to remove, as the coadds show it. Hz, sorted and disjoint.
  [[nodiscard]] const std::vector<Bounds<double>>& lines() const { return lines_; }

 private:
  enum class Topic { presence, wander, harmonics };

  void take_presence(std::span<const BandPower> powers, const NoiseFit& noise);
  void take_wander(std::span<const BandPower> powers, const NoiseFit& noise);
  void take_harmonics(std::span<const BandPower> powers, const NoiseFit& noise);
  void ask(Bounds<double> hz);
  [[nodiscard]] Bounds<double> alias_of(Bounds<double> hz) const;
  [[nodiscard]] Bounds<double> reach_of(double nominal, double harmonic) const;

  const ConditioningPlan* plan_;
  Topic topic_ = Topic::presence;
  std::vector<Interval> question_;
  std::vector<Bounds<double>> asked_;  // Hz, before aliasing
  double nominal_ = 0;                 // Hz
  double strongest_ = 1;               // harmonic
  std::vector<Bounds<double>> lines_;
};

}  // namespace pleat
