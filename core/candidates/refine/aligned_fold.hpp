#pragma once

#include <optional>

#include "candidates/refine/noise_spectrum.hpp"
#include "model/settings.hpp"
#include "pulses/cube.hpp"
#include "timing/motion_axes.hpp"

namespace pleat::refine {

/// A wrapped Gaussian, and how it lies in a cube. At a fraction u through the observation, in a
/// sub-band that lags d seconds for each unit of DM, its centre is at
/// match.phase + drift u + (the bends' delay + dm d) / period.
struct PulseModel {
  double drift = 0;  // turns
  MotionAxes::Changes bends{};
  double dm = 0;    // beyond the cube's
  double ducy = 0;  // full width at half maximum, in turns
  Match match;
};

/// Profiles with a model's shifts taken out.
struct Plane {
  std::vector<Harmonics> rows;
  std::vector<double> shares;  // of the noise power
  std::vector<double>
      fills;  // likewise, over the whole turn and not just at the pulse; may be empty
  /// Where each row lies: its u, or its d / period.
  std::vector<double> places;

  [[nodiscard]] Harmonics total() const;
};

/// A cube as harmonics, which can be shifted by fractions of a bin.
class AlignedFold {
 public:
  /// Uses up the cube's sums, and keeps a reference to it.
  AlignedFold(Cube& cube, Freedom freedom, Level level = Level::whole_turn);
  /// With no profiles, on the outline of the other's cube.
  AlignedFold(const AlignedFold& other, const Cube& outline);

  [[nodiscard]] const Cube& cube() const { return *cube_; }
  [[nodiscard]] const MotionAxes& axes() const { return axes_; }
  [[nodiscard]] const Transformer& transformer() const { return transformer_; }
  /// The harmonics of a pulse once the samples and the bins have blurred it, while they matter.
  [[nodiscard]] std::vector<double> pulse_shape(double ducy) const;
  /// What samples and bins leave of each harmonic.
  [[nodiscard]] std::span<const double> blur() const { return blur_; }
  /// The first harmonic of a sharp pulse that adds a mean of 1 to each count, as of the last
  /// by_time().
  [[nodiscard]] double unit() const { return unit_; }
  /// Since phase 0 of the aligned profiles, at a time in seconds.
  [[nodiscard]] double turns_at(const PulseModel& model, double time) const;
  /// When a phase of the aligned profiles comes, in the turn nearest to a time. Both are seconds in
  /// the top channel.
  [[nodiscard]] double time_of(const PulseModel& model, double phase, double near) const;

  /// By sub-integration. Where bins are unevenly filled, the model makes up the difference from
  /// the count at the pulse, which keeps gaps and unfinished turns from pulling the fit.
  Plane by_time(const PulseModel& model);
  [[nodiscard]] Plane by_frequency(const PulseModel& model) const;
  /// The first harmonics of the profiles, aligned as in by_frequency() and summed over equal runs:
  /// up to `times` runs of sub-integrations, each with up to `bands` runs of sub-bands.
  [[nodiscard]] std::vector<std::vector<Harmonics>> in_runs(const PulseModel& model, Count times,
                                                            Count bands, Count harmonics) const;
  /// From the scatter among the rows of the last by_time().
  NoiseSpectrum measure_noise(const Plane& plane, const PulseModel& model,
                              std::span<const Bounds<double>> lines);

 private:
  [[nodiscard]] const std::complex<float>* profile(Count subint, Count subband) const;
  [[nodiscard]] double subband_shift(const PulseModel& model, Count subband) const;
  [[nodiscard]] double subint_shift(const PulseModel& model, double u) const;
  void sum_subbands(const PulseModel& model);
  /// Blanks the pulse in each residual if it varies, and returns the share of a turn that is left.
  double hide_varying_pulse(std::vector<Harmonics>& residuals, const Harmonics& total,
                            const PulseModel& model);

  const Cube* cube_;
  MotionAxes axes_;
  Transformer transformer_;
  std::vector<std::vector<std::complex<float>>>
      profiles_;  // by sub-band, sub-integration, harmonic
  std::vector<double> subband_shares_;
  std::vector<double> blur_;
  std::vector<Harmonics> summed_;  // over the sub-bands, at `summed_dm_`
  std::optional<double> summed_dm_;
  std::vector<double> subint_shifts_;  // as by_time() last found them
  double count_at_pulse_ = 1;          // likewise, over the mean of all bins
  double scale_ = 1;                   // that the cube's sums were multiplied by
  double unit_ = 1;
};

}  // namespace pleat::refine
