#pragma once

#include <numbers>
#include <optional>

#include "candidates/refine/aligned_fold.hpp"

namespace pleat::refine {

constexpr double kScatteringIndex = -4;
constexpr double kSteepestFitted = 20;  // spectral index, either way

/// A template's values: the DM, the tail's length in the middle of the signal, the spectral index
/// beyond the given levels, and then each Gaussian's phase, width and area. Times are in turns.
using Values = std::vector<double>;
enum : Count { kDm, kTail, kIndex, kPhase, kWidth, kArea, kOfGaussian = 3 };

/// The products of the template's derivatives by each value, and last of what it leaves of the
/// data, all weighted by the noise.
struct Normal {
  Count size = 0;
  std::vector<double> products;
  double gain = 0;

  [[nodiscard]] double at(Count i, Count j) const {
    return products[std::max(i, j) * size + std::min(i, j)];
  }
};

/// A template with a part more or fewer than the chosen one.
struct RivalTemplate {
  Values values;
  double odds = 0;  // in its favour
};

struct Fitted {
  Values values;
  Normal normal;
  std::vector<RivalTemplate> rivals;
};

struct BandSetup {
  std::vector<double> levels;  // by sub-band, in proportion to the signal that it should have
  Bounds<double> dms;          // that the DM stays within
  bool fits_index = false;
  double tail_index = kScatteringIndex;
  double blur = 0;  // turns: the width of a Gaussian that blurs the data, beyond samples and bins
  double sharpest = 1;  // the narrowest Gaussian, in four coadds
  bool splits = false;  // each Gaussian is also tried as two, which finds parts that overlap
};

/// Fits the profiles of sub-bands with Gaussians and a scattering tail. Keeps references.
class BandFitter {
 public:
  BandFitter(const AlignedFold& fold, const Plane& plane, std::span<const double> weights,
             BandSetup setup);

  /// One Gaussian, from the model's.
  [[nodiscard]] Fitted plain(const PulseModel& model) const;
  /// By Levenberg and Marquardt's method.
  [[nodiscard]] Fitted fitted(const Values& start) const;
  /// With further Gaussians and a tail, while those are shown. The closest calls are its rivals.
  [[nodiscard]] Fitted enriched(Fitted best) const;
  /// With the other values free. Sub-bands whose pulses lie further from the fit than their noise
  /// allows widen it, and so do far ones that have less signal than they were given.
  [[nodiscard]] double dm_error(const Fitted& fit) const;

  [[nodiscard]] Count bands() const { return std::ssize(plane_.rows); }
  /// A sub-band has the product of these three.
  [[nodiscard]] double level_of(const Values& values, Count band) const;
  [[nodiscard]] Harmonics profile_of(const Values& values) const;
  /// What the sweep and the tail do to each harmonic.
  [[nodiscard]] Harmonics response_of(const Values& values, Count band, Count harmonics) const;

  /// Their sum over the band, as it would be at the fitted DM.
  [[nodiscard]] Harmonics summed(const Values& values) const;

  /// The tail's length at a frequency in MHz, over that among the values.
  [[nodiscard]] double tail_at(double frequency) const;
  /// Of a sub-band's, over that in the middle of the signal.
  [[nodiscard]] double log_frequency(Count band) const { return logs_[band]; }
  /// As profile_of(), but with no blur. It has up to `most` harmonics.
  [[nodiscard]] static Harmonics sharp_profile_of(const Values& values, Count most);

 private:
  /// Of a further Gaussian: four coadds. What is sharper seems to lie at the DM that was folded at.
  [[nodiscard]] double narrowest() const {
    return std::min(2 / static_cast<double>(weights_.size()), 0.25);
  }
  [[nodiscard]] double gaussian_trials() const { return 100 / narrowest(); }
  [[nodiscard]] std::vector<double> shape_of(double width) const;
  /// Of area 1. `first` is the place of its phase among the values.
  [[nodiscard]] Harmonics gaussian_of(const Values& values, Count first, Count harmonics) const;
  [[nodiscard]] std::complex<double> tail_of(const Values& values, Count band, Count index) const;
  [[nodiscard]] Normal normal_of(const Values& values) const;
  /// At the DM, of those that its error allows, where the profile has the most power. A fit of
  /// sharp parts cannot find its way there from far off.
  [[nodiscard]] Values sharpened(const Fitted& plain) const;
  /// Of the rows, without the sweep of the DM, each weighted by its signal over its noise.
  [[nodiscard]] Harmonics matched_sum(std::span<const Harmonics> rows, const Values& values) const;
  [[nodiscard]] Fitted with_tail(const Fitted& plain) const;
  [[nodiscard]] Fitted best_from(std::span<const Values> starts) const;
  /// The best with one of its Gaussians as two.
  [[nodiscard]] Fitted with_split(const Fitted& fewer) const;
  /// Without the parts that later ones have left nothing to explain.
  [[nodiscard]] Fitted pruned(Fitted fit) const;
  /// With a further Gaussian where the most is left, at the width that matches that best.
  [[nodiscard]] std::optional<Values> proposal(const Fitted& fewer) const;

  const AlignedFold& fold_;
  const Plane& plane_;
  std::span<const double> weights_;
  BandSetup setup_;            // its levels add up to 1
  double frequency_ = 0;       // MHz, the middle of the signal
  std::vector<double> logs_;   // by sub-band
  std::vector<double> tails_;  // likewise, as tail_at() gives them
  double centre_ = 0;          // the place about which the DM turns the sweep
};

/// Radians in a turn, for entry `index` of Harmonics.
inline double rate_of(Count index) {
  return 2 * std::numbers::pi * static_cast<double>(index + 1);
}

}  // namespace pleat::refine
