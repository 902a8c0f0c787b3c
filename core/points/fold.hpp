#pragma once

#include <cmath>
#include <span>

#include "model/points.hpp"

namespace pleat::points {

/// Points in the form that is folded. In noise, a bin's sum has its weight for a variance. Events
/// have no weights: those are the counts that their exposures lead one to expect.
struct Terms {
  std::span<const double> times;  // seconds, rising
  std::span<const double> sums;
  std::span<const double> weights;
  std::span<const LiveTime> exposures;
  Bounds<double> within{-HUGE_VAL, HUGE_VAL};  // the part of the exposures that counts

  /// Those from one time up to another.
  [[nodiscard]] Terms part(Bounds<double> span) const;
  /// From the first point or exposure to the last. It must have one.
  [[nodiscard]] Bounds<double> extent() const;
  [[nodiscard]] bool empty() const { return times.empty() && exposures.empty(); }
};

/// What such terms refer to.
struct StoredTerms : Points {
  [[nodiscard]] Terms terms() const { return {times, values, weights, exposures}; }
};

struct Fold {
  std::vector<double> sums;  // for events, less those that are expected
  std::vector<double> weights;

  explicit Fold(Count bins) : sums(bins), weights(bins) {}
  Fold(const Terms& terms, double frequency, Count bins) : Fold(bins) { fold(terms, frequency, 0); }

  /// In place of what it holds. Phase 0 is at the time `origin`.
  void fold(const Terms& terms, double frequency, double origin);
};

/// Which way a pulse may point.
enum class Sign { up, down, either };

/// A fold as running sums over two turns, so that a boxcar is one subtraction.
struct RunningFold {
  const float* sums;
  const float* weights;
  Count bins;
};

/// Half the square of a boxcar's S/N, against the rest of the turn.
struct BoxcarScore {
  Sign sign = Sign::either;
  bool are_counts = false;   // which have a longer tail than Gaussian noise
  float least_rest = 0.02F;  // share of the weight that is taken to lie outside it

  /// At the best phase and width. The bins are a multiple of kBinsAtOnce.
  [[nodiscard]] float best(const RunningFold& fold, std::span<const Count> widths) const;
};

/// Gives `sums` and `weights` two turns each.
void accumulate(const Fold& fold, float* sums, float* weights);

/// Turns.
struct Boxcar {
  double middle = 0;
  double width = 0;
};

Boxcar best_boxcar(const Fold& fold, const BoxcarScore& score);

}  // namespace pleat::points
