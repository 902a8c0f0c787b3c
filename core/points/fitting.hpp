#pragma once

#include "model/candidate.hpp"
#include "points/likelihood.hpp"
#include "points/scan.hpp"

namespace pleat::points {

/// What a fit may change besides the shape.
struct Freedom {
  Sign sign = Sign::either;
  bool frequency = true;
  bool accel = false;
  bool jerk = false;
};

/// Its gain less its cost. Each octave of frequency is as likely as any other, so each trial of a
/// higher one is less so.
double evidence_of(const Template& model, const Window& window);

/// Finds the templates that best explain some data.
class Fitter {
 public:
  Fitter(Data data, const Freedom& freedom) : data_(std::move(data)), freedom_(freedom) {}

  [[nodiscard]] const Data& data() const { return data_; }
  [[nodiscard]] double evidence(const Template& model) const {
    return evidence_of(model, data_->window());
  }

  /// The best of a few, at just that frequency.
  [[nodiscard]] Template rough(const Nominee& nominee) const;
  /// With the frequency, motion and pulses that are best near its own.
  [[nodiscard]] Template polished(const Template& model) const {
    return in_coarse(model, &Fitter::climbed);
  }
  /// With as many harmonics, or as many pulses, as are shown.
  [[nodiscard]] Template full(const Template& model) const {
    return in_coarse(model, &Fitter::enriched);
  }
  /// At so many times its period, where each of its turns may have a height of its own.
  [[nodiscard]] Template slowed(Template model, Count times) const;

  /// Of a polished template: NaN for what is held fixed.
  struct Errors {
    double frequency = NAN;
    double accel = NAN;
    double jerk = NAN;
  };
  [[nodiscard]] Errors errors(Template model) const;

 private:
  struct Axis;

  [[nodiscard]] std::vector<Axis> axes_of(const Template& model) const;
  [[nodiscard]] Template climb(Template model, std::vector<Axis> axes) const;
  [[nodiscard]] Template in_coarse(Template model,
                                   Template (Fitter::*improve)(const Template&) const) const;
  // These two take a fitted template.
  [[nodiscard]] Template climbed(const Template& model) const;
  [[nodiscard]] Template enriched(const Template& start) const;
  /// Where the data less that template are folded to the best boxcar.
  [[nodiscard]] Template with_pulse(Template model, Count bins) const;
  [[nodiscard]] Template with_harmonics(Template model) const;
  [[nodiscard]] bool is_better(const Template& model, const Template& other) const;

  Data data_;
  Freedom freedom_;
  // Of the last motion that was folded under.
  mutable std::optional<std::pair<Motion, StoredTerms>> terms_;
};

}  // namespace pleat::points
