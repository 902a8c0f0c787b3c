#pragma once

#include <span>

#include "clean/series/waves.hpp"

namespace pleat {

/// Fits Gaussian pulses of one width, which are added one by one where the most is left.
class PulsePursuit {
 public:
  /// Keeps pointers to both waves. `level` is a constant, which the data are without. `width` is in
  /// nodes, at half maximum.
  PulsePursuit(const Wave& data, const Wave& level, double width);

  /// False if no further pulse gains its cost. The others then move to suit it.
  bool add_pulse();

  [[nodiscard]] Count pulses() const { return std::ssize(chosen_); }
  [[nodiscard]] double width() const { return width_; }
  /// Of choosing their times and heights.
  [[nodiscard]] double cost() const;
  /// Whether they match themselves some time later.
  [[nodiscard]] bool repeats() const;
  [[nodiscard]] const Wave& left() const { return fit_.left; }
  /// With the time and the width of each pulse free as well.
  [[nodiscard]] Wave left_by_finer_fit() const;

 private:
  [[nodiscard]] double places() const { return static_cast<double>(data_->size()) / width_; }
  [[nodiscard]] double cost(double snr) const;
  /// A Gaussian, times a power of the time from its middle.
  [[nodiscard]] std::vector<double> kernel(int order) const;
  [[nodiscard]] Wave placed(std::span<const double> kernel, Count place) const;
  /// After its S/N.
  [[nodiscard]] std::pair<double, Count> best_place(const Wave& series, Interval among) const;
  void refit();

  const Wave* data_;
  const Wave* level_;
  double width_;
  Count stride_;  // nodes between places
  WaveFit fit_;
  std::vector<Wave> waves_;    // by place
  std::vector<double> areas_;  // likewise: the product with the level
  std::vector<double> norms_;  // likewise: the length, without the mean
  std::vector<Count> chosen_;  // places
};

}  // namespace pleat
