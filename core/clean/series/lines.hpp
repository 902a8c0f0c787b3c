#pragma once

#include <vector>

#include "model/settings.hpp"

// Narrow bands of interference, which are fitted and subtracted. docs/developers/conditioning.md
// gives the method.
namespace pleat {

/// Where the lines appear in samples taken at `rate` Hz.
std::vector<Bounds<double>> lines_as_sampled(const std::vector<Bounds<double>>& lines, double rate);

/// The spans to remove, in Hz, sorted and disjoint: those `listed`, and the mains harmonics up to
/// `highest` Hz. The first dozen harmonics are there in any case, as they alias.
std::vector<Bounds<double>> interference_lines(const CleanSettings& settings,
                                               std::vector<Bounds<double>> listed, double highest);

/// Sums of products over the coadds that are present. The residual is the series less its baseline,
/// and the gradient is the part of that which lies in the lines.
struct LineSums {
  float residual_squares = 0;
  float residual_by_gradient = 0;
  float gradient_squares = 0;
  float gradient_by_direction = 0;
};

/// One move of the fit: direction = gradient + carried * direction; series -= length * direction.
struct LineMove {
  float carried = 0;
  float length = 0;
};

/// Steers a least-squares fit by conjugate gradients. The first move is a simple notch. The others
/// stop a strong line from ringing at the ends and at gaps.
class LineFit {
 public:
  /// `bins` are the Fourier bins in all the `lines`, and `coadds` are those that are present.
  LineFit(Count lines, Count bins, double coadds) : lines_(lines), bins_(bins), coadds_(coadds) {}

  /// Its length is 0 if there is nothing to subtract.
  LineMove next(const LineSums& sums);
  [[nodiscard]] bool is_done() const { return is_done_; }

 private:
  Count lines_;
  Count bins_;
  double coadds_;
  int moves_ = 0;
  double slope_ = 0;  // of the last move
  double direction_squares_ = 0;
  bool is_done_ = false;
};

}  // namespace pleat
