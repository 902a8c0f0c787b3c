#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "base/numbers.hpp"

// All use of Eigen is behind these, as its headers are slow to compile.
namespace pleat {

struct Eigenpair {
  double value = 0;
  std::vector<double> vector;  // of length 1, with its largest element positive
};

/// Of a small symmetric matrix, largest first.
std::vector<Eigenpair> eigenpairs(std::span<const double> matrix, Count size);

/// What the largest eigenvalue of a sample covariance of white noise, with variance 1, exceeds
/// about once in 10^5 tries: the Marchenko-Pastur edge, and four of Tracy and Widom's scales.
double noise_edge(Count size, double draws);

/// Keeps only the part of `vector` that is at right angles to the orthonormal `others`, and scales
/// that to length 1. Returns the length that it had.
double orthonormalise(std::span<double> vector, std::span<const std::vector<double>> others);

/// What is left of one of several vectors when its best fit by those before it is taken away.
struct Remainder {
  std::vector<double> shares;  // of each of the vectors; its own is 1
  double squares = 0;          // its product with itself
};

/// For each of `count` vectors in turn. `product` gives the inner product of two, by their numbers.
std::vector<Remainder> remainders(Count count, const std::function<double(Count, Count)>& product);
/// The last of those.
Remainder last_remainder(Count count, const std::function<double(Count, Count)>& product);

struct LeastSquares {
  std::vector<double> shares;  // of the terms
  std::vector<double> fitted;  // their sum
};

/// For a few terms, which follow each other and are each as long as the values.
LeastSquares least_squares(std::span<const double> terms, std::span<const double> values,
                           std::span<const double> weights);

/// Weighted least squares, where each equation has three neighbouring unknowns.
class BandedFit {
 public:
  explicit BandedFit(Count unknowns) : rows_(unknowns), sums_(unknowns) {}

  /// The unknowns from `first` on, times `shares`, should add up to `value`. Shares beyond the last
  /// unknown must be 0.
  void add(Count first, std::array<double, 3> shares, double value, double weight) {
    for (Count i = 0; i < 3 && first + i < std::ssize(rows_); ++i) {
      sums_[first + i] += weight * shares[i] * value;
      for (Count j = i; j < 3; ++j) rows_[first + i][j - i] += weight * shares[i] * shares[j];
    }
  }

  /// All are NaN if one is in no equation.
  [[nodiscard]] std::vector<double> solve() const;

 private:
  std::vector<std::array<double, 3>> rows_;  // of the normal matrix, from the diagonal on
  std::vector<double> sums_;
};

}  // namespace pleat
