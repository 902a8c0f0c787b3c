#pragma once

#include <memory>

#include "points/fold.hpp"
#include "points/template.hpp"

namespace pleat::points {

/// When the points were taken. A template's phase 0 is at their mean time, where an error in its
/// frequency does not move it.
class Window {
 public:
  Window(std::shared_ptr<const Points> points, double duration);
  /// With the same phase 0, for coadds of the points.
  [[nodiscard]] Window over(std::shared_ptr<const Points> points) const;

  [[nodiscard]] const Points& points() const { return *points_; }
  [[nodiscard]] double duration() const { return duration_; }
  /// Seconds, without the long gaps.
  [[nodiscard]] double filled() const { return filled_; }
  /// The time of phase 0 on a source's clock.
  [[nodiscard]] double epoch(const Motion& motion) const;
  /// Of the points, on that clock, from that time.
  [[nodiscard]] std::vector<double> times(const Motion& motion) const;
  [[nodiscard]] std::vector<LiveTime> exposures(const Motion& motion) const;
  [[nodiscard]] std::vector<double> phases(const Template& model) const;

 private:
  std::shared_ptr<const Points> points_;
  double duration_;
  double filled_;
  double mean_ = 0;
  double spread_ = 0;  // the times' standard deviation
};

constexpr double kStepsInDetail = 5;  // of a template, for coadds that stand in for the points

class Likelihood;
using Data = std::shared_ptr<const Likelihood>;

/// Points, less the sources that are known, under a model of their noise.
class Likelihood : public std::enable_shared_from_this<Likelihood> {
 public:
  explicit Likelihood(Window window) : window_(std::move(window)) {}
  virtual ~Likelihood() = default;

  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] Count size() const { return std::ssize(window_.points().times); }
  [[nodiscard]] bool are_events() const { return window_.points().are_events(); }

  /// Sets its amplitudes, its S/N, and its gain over the best model of noise alone.
  virtual void fit(Template& model) const = 0;
  /// The gain of a fitted template's shape, if only its size is fitted again.
  [[nodiscard]] virtual double gain_of_shape(const Template& model) const = 0;
  /// What each point adds to a fitted template's gain.
  [[nodiscard]] virtual std::vector<double> gains(const Template& model) const = 0;

  /// In one or two forms. Any signal shows in one of them, and the last is the whiter.
  [[nodiscard]] virtual std::vector<StoredTerms> terms(const Motion& motion) const = 0;
  /// For the picture of a fitted template: with nothing taken from its signal.
  [[nodiscard]] virtual StoredTerms shown_terms(const Template& model) const = 0;

  /// Less that template, under the same noise.
  [[nodiscard]] virtual Data without(const Template& model) const = 0;
  /// The same points, with the noise that is left once that template is taken out.
  [[nodiscard]] virtual Data with_noise_beside(const Template& model) const = 0;
  /// The same points, with one level and white Gaussian noise. Null if they have
  /// that already.
  [[nodiscard]] virtual Data with_plain_noise() const = 0;
  /// Quicker to fit, and as good for telling a fitted template from those that are much like it.
  [[nodiscard]] virtual Data coarse_for(const Template& model) const = 0;

 private:
  Window window_;
};

/// By the statistics of counts.
Data event_likelihood(const Window& window);
/// By the errors, with the outliers and the red noise that the values show.
Data photometric_likelihood(const Window& window);

}  // namespace pleat::points
