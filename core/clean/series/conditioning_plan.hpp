#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/observation.hpp"

namespace pleat {

constexpr double kLeastCoaddRate = 400;  // Hz, so that mains and its first harmonics do not alias

/// A supply whose hum a series may have.
struct Mains {
  double nominal = 0;     // Hz
  Bounds<double> wander;  // Hz, of its fundamental
  /// Of its strongest line over the noise, where it is strongest. Infinite until that is measured.
  double power = HUGE_VAL;
};

/// What is done to series of one shape before they are searched.
struct Conditioning {
  Shape shape;
  bool mends = false;
  /// Whether impulses have been told from dispersed pulses in the spectra, so that what rises and
  /// falls in the series is no fault.
  bool keeps_bumps = false;
  bool whitens = false;
  bool finds_mains = false;
  bool removes_mains = true;                                         // that it finds
  std::vector<Mains> mains{{50, {49.8, 50.2}}, {60, {59.8, 60.2}}};  // that it looks for
  double finest_bin = 0;  // seconds; the noise is measured up to the frequencies that this resolves
  bool may_be_rough = false;
  double longest_period = 0;          // seconds, that is searched
  std::vector<Bounds<double>> lines;  // Hz, sorted: those that the user has named
  double line_rate = 0;               // Hz; coadds at this rate resolve those that matter

  /// Whether it measures the series. A few samples say too little about their noise.
  [[nodiscard]] bool measures() const {
    return (mends || whitens || finds_mains) && shape.samples >= 256;
  }
  [[nodiscard]] bool is_idle() const { return lines.empty() && !measures(); }
  /// The same on longer coadds, if that saves much. It will do for a series that has only white
  /// noise from well under their Nyquist frequency on.
  [[nodiscard]] std::optional<Conditioning> rough() const;
};

/// What is done to a group's series. With no ranges, they are only written out, and get just what
/// the user has asked for.
Conditioning conditioning_of(const Observation& observation, const RangeGroup& group);

/// The samples of a stretch that are present.
struct BlockMean {
  float mean = 0;  // less the series' pivot; 0 if there are none
  float count = 0;
};

/// Differences of neighbouring nodes, from which a level's noise is estimated.
constexpr Count kLevelProbes = 512;

/// The sizes that conditioning works with. It sees a series in two ways. In a pyramid, the nodes of
/// level 0 are the samples, and each node joins four of the level below. For its spectrum, the
/// series is summed in coadds of several samples.
struct ConditioningPlan {
  /// Throws an InputError if the lines would leave next to nothing.
  explicit ConditioningPlan(const Conditioning& conditioning);

  [[nodiscard]] int levels() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] static Count node_samples(int level) { return Count{1} << (2 * level); }
  /// Which node's difference from the next is a probe. Past the level's last difference for none.
  [[nodiscard]] Count probed_node(int level, Count probe) const;
  [[nodiscard]] double coadd_rate() const {
    return 1 / (static_cast<double>(factor) * shape.tsamp);
  }
  [[nodiscard]] double bin_hz() const { return coadd_rate() / static_cast<double>(fft_size); }
  /// Fourier bins from one independent frequency to the next.
  [[nodiscard]] double oversampling() const {
    return static_cast<double>(fft_size) / static_cast<double>(coadds);
  }
  /// Where straight lines join the coadds, the weight of each neighbour in the mean over a coadd.
  [[nodiscard]] double neighbour_weight() const;
  /// The Fourier bins that some frequencies touch.
  [[nodiscard]] Interval bins_of(Bounds<double> hz) const;
  /// The same for several lines, in order and apart. Those above the coadds' reach are left out.
  [[nodiscard]] std::vector<Interval> notches_of(std::span<const Bounds<double>> lines) const;
  /// The first level whose nodes are so long that they hold nothing of this Fourier bin.
  [[nodiscard]] int level_beneath(Count bin) const;
  /// Of the coadds' spectrum.
  [[nodiscard]] double share_of(std::span<const Interval> bins) const;

  Shape shape;
  std::vector<Count> nodes;   // by level
  std::vector<Count> starts;  // by level from 1 on, in one array of them all; then its size
  int tested_levels = 0;      // that have enough nodes to tell a jump from noise
  int coarse_level = 0;       // shows the trend, and any slow source
  int exposure_level = 1;     // shows the gaps
  Count most_jumps = 0;
  bool keeps_bumps = false;
  double longest_period = 0;  // samples

  Count factor = 1;  // samples in a coadd
  Count coadds = 0;
  Count fft_size = 0;             // a power of two, with room for padding
  std::vector<Interval> notches;  // the Fourier bins of the named lines
  std::vector<Interval> bands;    // of Fourier bins, between those, in which the noise is measured
};

}  // namespace pleat
