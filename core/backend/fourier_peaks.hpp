#pragma once

#include <array>
#include <functional>
#include <vector>

#include "plan/plan.hpp"

// From the screen of a Fourier range to its peaks, on the host. kernels/fourier/ has the same for a
// device.
namespace pleat {

/// Cells on each side, beyond which a better one no longer stands for a nominee.
constexpr Count kLongestChain = 64;
constexpr int kMostClimbs = 32;
/// Amplitudes that one between them is interpolated from.
constexpr Count kTaps = 6;

/// A trial that is to be polished.
struct Nominee {
  int level = 0;
  Count trial = 0;
};

/// The best trial, of any level, in each cell. So no source, however bright, can overflow a list.
class ScreenCells {
 public:
  /// Keeps a reference.
  explicit ScreenCells(const FourierTrials& trials);

  /// Its order is that of the S/N, of which it keeps 12 bits.
  static std::uint32_t entry(float snr, int level = 0, Count within = 0);
  [[nodiscard]] Count cell_of(int level, Count trial) const;

  void clear();
  /// Any thread may call it.
  void enter(int level, Count trial, float snr);
  /// Those that beat their neighbours, and all that a chain of cells over the threshold leads to.
  [[nodiscard]] std::vector<Nominee> nominees() const;

 private:
  [[nodiscard]] bool is_best(Count cell, Count direction) const;

  const FourierTrials* trials_;
  std::vector<std::uint32_t> entries_;
};

/// A point, which comes first along each axis, and its neighbours.
struct Stencil {
  std::array<Count, 3> steps;
  std::array<Count, 3> centres;
  std::array<Count, 3> widths;

  Count stride;  // between the steps, and between the centres

  /// Its usual stride is halved so many times.
  Stencil(const FourierTrials& trials, const FourierPoint& point, int halvings = 0);
  [[nodiscard]] FourierPoint at(std::size_t index) const {
    return {steps.at(index / 9), centres.at(index / 3 % 3), widths.at(index % 3)};
  }
};
using StencilSnrs = std::array<double, 27>;

/// That count at a point: those where its template is over 0.08, under the Nyquist frequency.
Count polished_harmonics(const FourierTrials& trials, Count step, Count width);

struct Polished {
  FourierPoint point;
  double snr = 0;
  double first_snr = 0;
  double margin = HUGE_VAL;  // the least by which a point was preferred to another
};

/// Moves to the best neighbour until there is none better, and none nearer that noise could tell
/// apart.
Polished climb(const FourierTrials& trials, const FourierPoint& start,
               const std::function<StencilSnrs(const Stencil&)>& score);

/// Keeps those of a range's polished peaks that pass its thresholds and stand apart.
std::vector<Peak> fourier_peaks(const Plan& plan, Count range, std::vector<Peak> polished,
                                std::span<const float> floor_samples, double skew);

/// From the S/N of each level's trials, level after level.
Periodogram fourier_periodogram(const FourierTrials& trials, std::span<const float> by_level);

/// The most amplitudes that the screen reads in any range.
Count spectrum_reach(const Plan& plan);

/// Where each level starts in such a list; the last entry is its length.
std::vector<Count> first_trials(const FourierTrials& trials);

}  // namespace pleat
