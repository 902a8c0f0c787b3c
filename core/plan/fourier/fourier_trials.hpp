#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/results.hpp"
#include "plan/ranges.hpp"

// A profile is the inverse FFT of the series' amplitudes at a trial's harmonics. The screen takes
// the greatest bin of every trial under a few Gaussian templates, one for each level. Polishing
// then climbs from the best of those on a finer lattice. docs/developers/fourier.md gives the
// method.
namespace pleat {

constexpr Bounds<Count> kFourierBins{8, 1024};
constexpr Count kMostSpectrumSize = Count{1} << 30;

/// Bins of the lattice in one bin of a range's finest profile.
constexpr Count kLatticeBins = 4;
/// Widths are in bins of the lattice, and are those of the boxcar that suits the template best.
/// Narrower ones would lift noise more than they lift any pulse that the bins resolve.
constexpr Count kNarrowestWidth = 6;
constexpr double kSigmasInWidth = 2.8;
/// Of the threshold: what the screen lets through. Its grid keeps 0.85 of a pulse's S/N on average.
constexpr double kScreenShare = 0.7;

/// Of a position's 32 bits of fraction, those that are used. The distances between neighbouring
/// trials' harmonics then fit a word.
constexpr int kPositionBits = 22;

/// The spectrum that some ranges share. The series is summed in coadds, padded with zeros to twice
/// their number or more, and transformed with time 0 at its middle.
struct SpectrumShape {
  Count factor = 1;  // samples in a coadd
  Count coadds = 0;
  Count size = 0;    // once padded; a power of two
  double tsamp = 0;  // seconds, of a coadd

  /// The coadd at time 0. It is even, as the transform takes coadds in pairs.
  [[nodiscard]] Count middle() const { return coadds / 4 * 2; }
  /// Seconds. Twice the time from the start to time 0; its reciprocal is a Fourier bin.
  [[nodiscard]] double duration() const { return static_cast<double>(2 * middle() + 1) * tsamp; }
  friend bool operator==(const SpectrumShape&, const SpectrumShape&) = default;
};

/// Its size may be over the limit.
SpectrumShape make_spectrum_shape(std::span<const Range> ranges, const Shape& shape);

/// Where the fundamental of a frequency step lies among the amplitudes, with 32 bits of fraction.
struct SpectrumRuler {
  std::uint64_t oversampling = 0;  // amplitudes in a Fourier bin, in units of 2^-61
  int shift = 0;                   // takes a step to Fourier bins, in units of 2^-35

  [[nodiscard]] std::uint64_t operator()(Count step) const {
    __extension__ using Wide = unsigned __int128;
    const Wide product = Wide{static_cast<std::uint64_t>(step) << shift} * oversampling;
    return static_cast<std::uint64_t>(product >> (96 - kPositionBits)) << (32 - kPositionBits);
  }
};

/// A pulse train on the lattice.
struct FourierPoint {
  Count step = 0;    // the frequency; each step drifts by two bins of the lattice over the series
  Count centre = 0;  // the pulse's phase at time 0, in bins of the lattice
  Count width = 0;   // even

  friend bool operator==(const FourierPoint&, const FourierPoint&) = default;
};

/// The trials of one range. Each level has half the bins and half the trials of the one before. A
/// level's trials are numbered by frequency, from 0 Hz; the range's rows are those of level 0, in
/// order of rising period.
struct FourierTrials {
  SpectrumShape spectrum;
  Count bins = 0;             // of level 0
  Interval finest;            // its trials
  std::vector<Count> widths;  // by level
  double snr_min = 0;         // of a polished peak
  /// For a spot check: the one point that is scored, in place of polishing.
  std::optional<FourierPoint> pinned;

  [[nodiscard]] Count rows() const { return finest.size(); }
  [[nodiscard]] int levels() const { return static_cast<int>(widths.size()); }
  [[nodiscard]] Count lattice_bins() const { return kLatticeBins * bins; }
  /// The last level has one harmonic, and so fewer than its profile has room for.
  [[nodiscard]] Count bins_at(int level) const { return std::max(kFourierBins.min, bins >> level); }
  [[nodiscard]] Count harmonics_at(int level) const { return (bins >> level) / 2 - 1; }
  /// By harmonic, from 0 to bins_at(level) / 2. Their squares add up to 1.
  [[nodiscard]] std::vector<double> weights_at(int level) const;
  /// The trial nearest to a row.
  [[nodiscard]] Count trial_at(int level, Count row) const {
    return (finest.end - 1 - row + (Count{1} << level) / 2) >> level;
  }
  [[nodiscard]] Interval trials_at(int level) const {
    return {trial_at(level, rows() - 1), trial_at(level, 0) + 1};
  }
  [[nodiscard]] static Count step_of(int level, Count trial) { return trial << (level + 2); }
  /// That polishing may reach.
  [[nodiscard]] Bounds<Count> steps() const {
    return {step_of(0, finest.begin), step_of(0, finest.end - 1)};
  }
  [[nodiscard]] SpectrumRuler ruler() const;
  [[nodiscard]] std::uint64_t position(Count step) const { return ruler()(step); }
  /// The amplitudes that the screen reads, from 0 Hz. Those from the Nyquist frequency on are 0.
  [[nodiscard]] Count reach() const;
  /// Cells are half a Fourier bin wide, and numbered from 0 Hz. The first and last stay empty.
  [[nodiscard]] Interval cells() const;

  /// Seconds.
  [[nodiscard]] double period_of(Count step) const;
  [[nodiscard]] double period(Count row) const {
    return period_of(step_of(0, finest.end - 1 - row));
  }
  [[nodiscard]] Count folded_bins() const;
  /// The level whose template is most like this width.
  [[nodiscard]] int level_of(Count width) const;
  [[nodiscard]] Peak peak(Count range, const FourierPoint& point, float snr) const;
  [[nodiscard]] FourierPoint point_of(const Peak& peak) const;
  [[nodiscard]] FourierTrials only(Count row) const;
};

/// Of a template, whose width is in turns, at a harmonic.
double template_gain(double width, Count harmonic);

FourierTrials make_fourier_trials(const Range& range, const SpectrumShape& spectrum,
                                  const ThresholdSettings& threshold);

}  // namespace pleat
