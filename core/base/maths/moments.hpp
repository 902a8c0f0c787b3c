#pragma once

namespace pleat {

struct WeightedMean {
  double sum = 0;
  double count = 0;  // the sum of the weights

  void add(double value, double weight = 1) {
    sum += value * weight;
    count += weight;
  }
  WeightedMean operator+(const WeightedMean& other) const {
    return {sum + other.sum, count + other.count};
  }
  /// NaN if there are no values.
  [[nodiscard]] double mean() const { return sum / count; }
};

/// For values whose mean is not far larger than their spread.
struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value, double weight = 1) {
    *this += {weight, weight * value, weight * value * value};
  }
  Moments& operator+=(const Moments& other) {
    count += other.count;
    sum += other.sum;
    squares += other.squares;
    return *this;
  }
  [[nodiscard]] double squares_about_mean() const { return squares - sum * sum / count; }
  [[nodiscard]] double variance() const { return squares_about_mean() / count; }
};

}  // namespace pleat
