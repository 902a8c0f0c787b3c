#include "base/maths/linear_algebra.hpp"

// Sums then have one order, whatever the threads, the processor and the alignment of the data.
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_DONT_VECTORIZE
// A program that links pleat may use Eigen with other settings. The linker must not mix the two.
#define Eigen PleatEigen

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/wide_loops.hpp"

namespace pleat {

using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

MatrixXd products_of(Count count, const std::function<double(Count, Count)>& product) {
  MatrixXd products(count, count);
  for (Count i = 0; i < count; ++i) {
    for (Count j = 0; j <= i; ++j) products(i, j) = products(j, i) = product(i, j);
  }
  return products;
}

/// In eight sums of its own, so that vectors of any width give the same.
PLEAT_WIDE_LOOPS double dot(const double* a, const double* b, Count size) {
  constexpr Count kSums = 8;
  std::array<double, kSums> sums{};
  Count i = 0;
  for (; i + kSums <= size; i += kSums) {
#pragma GCC unroll 8
    for (Count j = 0; j < kSums; ++j) sums[j] += a[i + j] * b[i + j];
  }
  double sum = 0;
  for (; i < size; ++i) sum += a[i] * b[i];
  return std::accumulate(sums.begin(), sums.end(), sum);
}

Remainder remainder_of(const MatrixXd& products, Count i) {
  Remainder own{std::vector<double>(products.rows())};
  auto shares = VectorXd::Map(own.shares.data(), products.rows());
  shares[i] = 1;
  // This factorisation gives no share to a vector that is 0.
  if (i > 0) shares.head(i) -= products.topLeftCorner(i, i).ldlt().solve(products.col(i).head(i));
  own.squares = products.col(i).dot(shares);
  return own;
}

}  // namespace

std::vector<Eigenpair> eigenpairs(std::span<const double> matrix, Count size) {
  if (size == 0) return {};
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(MatrixXd::Map(matrix.data(), size, size));
  std::vector<Eigenpair> pairs;
  for (Count i = size - 1; i >= 0; --i) {
    const double* column = &solver.eigenvectors()(0, i);
    Eigenpair& pair =
        pairs.emplace_back(Eigenpair{solver.eigenvalues()[i], {column, column + size}});
    if (std::ranges::max(pair.vector, {}, [](double own) { return std::abs(own); }) < 0)
      VectorXd::Map(pair.vector.data(), size) *= -1;
  }
  return pairs;
}

double noise_edge(Count size, double draws) {
  const double root = std::sqrt(static_cast<double>(size));
  const double sum = root + std::sqrt(draws);
  return sum * (sum + 4 * std::cbrt(1 / root + 1 / std::sqrt(draws))) / draws;
}

double orthonormalise(std::span<double> vector, std::span<const std::vector<double>> others) {
  auto rest = VectorXd::Map(vector.data(), std::ssize(vector));
  for (const std::vector<double>& other : others) {
    const auto axis = VectorXd::Map(other.data(), rest.size());
    rest -= axis.dot(rest) * axis;
  }
  const double length = rest.norm();
  rest.normalize();
  return length;
}

std::vector<Remainder> remainders(Count count, const std::function<double(Count, Count)>& product) {
  const MatrixXd products = products_of(count, product);
  std::vector<Remainder> all;
  all.reserve(count);
  for (Count i = 0; i < count; ++i) all.push_back(remainder_of(products, i));
  return all;
}

Remainder last_remainder(Count count, const std::function<double(Count, Count)>& product) {
  return remainder_of(products_of(count, product), count - 1);
}

LeastSquares least_squares(std::span<const double> terms, std::span<const double> values,
                           std::span<const double> weights) {
  constexpr Count kAtOnce = 256;  // rows, which then stay in the cache
  const Count rows = std::ssize(values);
  const Count count = std::ssize(terms) / rows;
  MatrixXd products = MatrixXd::Zero(count, count);
  VectorXd sums = VectorXd::Zero(count);
  std::array<double, kAtOnce> weighted{};
  for (Count first = 0; first < rows; first += kAtOnce) {
    const Count size = std::min(kAtOnce, rows - first);
    for (Count i = 0; i < count; ++i) {
      const double* term = &terms[i * rows + first];
#pragma omp simd
      for (Count row = 0; row < size; ++row) weighted[row] = term[row] * weights[first + row];
      sums[i] += dot(weighted.data(), &values[first], size);
      for (Count j = 0; j <= i; ++j)
        products(i, j) += dot(weighted.data(), &terms[j * rows + first], size);
    }
  }
  // Terms that the rows cannot tell apart would otherwise get huge shares.
  products.diagonal().array() += 1e-11 * products.trace();
  LeastSquares fit{std::vector<double>(count), std::vector<double>(rows)};
  VectorXd::Map(fit.shares.data(), count) = products.ldlt().solve(sums);
  for (Count i = 0; i < count; ++i) {
    const double share = fit.shares[i];
    double* fitted = fit.fitted.data();
#pragma omp simd
    for (Count row = 0; row < rows; ++row) fitted[row] += share * terms[i * rows + row];
  }
  return fit;
}

std::vector<double> BandedFit::solve() const {
  const Count size = std::ssize(sums_);
  using Sparse = Eigen::SparseMatrix<double>;
  Sparse normal(size, size);
  normal.reserve(3 * size);
  for (Count column = 0; column < size; ++column) {
    normal.startVec(column);
    for (Count row = std::max<Count>(column - 2, 0); row <= column; ++row)
      normal.insertBack(row, column) = rows_[row][column - row];
  }
  normal.finalize();
  // In its own order, a band does not widen.
  const Eigen::SimplicialLDLT<Sparse, Eigen::Upper, Eigen::NaturalOrdering<int>> solver(normal);
  std::vector<double> unknowns(size, NAN);
  if (solver.info() == Eigen::Success)
    VectorXd::Map(unknowns.data(), size) = solver.solve(VectorXd::Map(sums_.data(), size));
  return unknowns;
}

}  // namespace pleat
