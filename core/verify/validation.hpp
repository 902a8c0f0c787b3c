#pragma once

#include "backend/backend.hpp"
#include "backend/reference/fourier.hpp"

namespace pleat {

/// How far an S/N may lie from the reference's.
struct Tolerance {
  double absolute;
  double relative;

  static constexpr Tolerance of(Precision precision, Method method = Method::ffa) {
    if (precision == Precision::single) return {2e-3, 1e-4};
    return method == Method::fourier ? Tolerance{0.02, 4e-3} : Tolerance{0.01, 1e-3};
  }
  [[nodiscard]] constexpr double at(double expected) const {
    return absolute + relative * (expected < 0 ? -expected : expected);
  }
  /// The share of it that `found` uses up. NaN stands for "no such profile", and equals itself.
  [[nodiscard]] double share(double expected, double found) const;
};

struct WorstTrial {
  double share = 0;  // of the tolerance
  Count range = 0;
  Count trial = 0;  // its row in the periodogram
  double period = 0;
  Count bins = 0;
  Count width = 0;
  double expected = 0;
  double found = 0;
};

struct Validation {
  /// Each result is held to the tolerance of the precision that it was searched in. This is the
  /// loosest.
  Precision precision = Precision::single;
  Tolerance tolerance = Tolerance::of(Precision::single);  // the widest that was applied

  Count values = 0;  // S/N values compared
  Count values_outside = 0;
  WorstTrial worst;
  Count peaks = 0;                     // compared, at all thresholds
  Count hits = 0;                      // compared; direct search only
  Count boxcars = 0;                   // compared, of the search for bursts
  Count dedispersed_samples = 0;       // compared
  Count subband_sums = 0;              // compared, after a subtraction
  Count folded_sums = 0;               // compared, in the bins of those
  Count evidence_sums = 0;             // compared, on a stack's grid
  double dedispersion_loss = 0;        // the greatest share of S/N
  Count conditioned_samples = 0;       // compared
  double conditioning_difference = 0;  // the greatest root mean square, over the noise
  Count fault_count = 0;
  std::vector<std::string> faults;  // the first few, among peaks and hits

  [[nodiscard]] bool passed() const { return values_outside == 0 && fault_count == 0; }
  /// Notes that it is applied.
  Tolerance tolerance_for(const SeriesResult& result, Method method = Method::ffa);
  void add_fault(std::string fault);
};

/// What is taken out of a series before it is searched.
struct Resampling {
  Motion motion;
  Frame frame;
};

/// The reference's answer for one series, against which any number of results can be checked.
class Oracle {
 public:
  Oracle(Plan plan, std::vector<float> samples, const SampleScale& scale, int threads,
         const Resampling& resampling = {});

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] const SeriesResult& expected() const { return expected_; }

  /// Compares every S/N, and the peaks both as a search finds them and at a threshold low enough
  /// for noise to give thousands. `variant` replaces the plan's own.
  [[nodiscard]] Validation validate(Backend& backend, const MachineSettings& variant) const;
  void validate(Backend& backend, const MachineSettings& variant, Validation& validation) const;

  /// What the series would add to a stack, if it could be in one.
  void validate_stacking(Backend& backend, Validation& validation) const;

  void compare_periodograms(const SeriesResult& result, Validation& validation) const;
  /// `plan` may differ from the oracle's in its thresholds.
  void compare_peaks(const Plan& plan, const SeriesResult& result, Validation& validation) const;
  void compare_hits(const SeriesResult& result, Validation& validation) const;
  void compare_phases(const SeriesResult& result, Validation& validation) const;

 private:
  [[nodiscard]] double low_threshold() const;
  [[nodiscard]] SeriesResult search_on(Backend& backend, const Plan& plan, bool periodograms) const;

  Plan plan_;
  std::vector<float> samples_;
  SampleScale scale_;
  int threads_;
  Resampling resampling_;
  SeriesResult expected_;
  std::vector<reference::Series> prepared_;                               // by range, for the tree
  std::vector<std::shared_ptr<const reference::Amplitudes>> amplitudes_;  // and for the others
};

}  // namespace pleat
