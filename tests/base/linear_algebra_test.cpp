#include "base/maths/linear_algebra.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace pleat::test {
namespace {

void expect_elements(const std::vector<double>& found, const std::vector<double>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i], expected[i], 1e-12) << i;
}

TEST(Eigenpairs, AreThoseOfAHandWorkedMatrix) {
  const std::vector<Eigenpair> pairs =
      eigenpairs(std::vector<double>{2, 1, 0, 1, 2, 0, 0, 0, 5}, 3);
  EXPECT_NEAR(pairs[0].value, 5, 1e-12);
  EXPECT_NEAR(pairs[1].value, 3, 1e-12);
  EXPECT_NEAR(pairs[2].value, 1, 1e-12);
  EXPECT_NEAR(pairs[1].vector[0] * pairs[1].vector[1], 0.5, 1e-12);
  EXPECT_NEAR(pairs[2].vector[0] * pairs[2].vector[1], -0.5, 1e-12);
}

TEST(Eigenpairs, RebuildTheMatrixAndHaveAFixedOrderAndSign) {
  constexpr Count kSize = 20;
  std::mt19937 random(1);
  std::vector<double> matrix(kSize * kSize);
  for (Count i = 0; i < kSize; ++i) {
    for (Count j = 0; j <= i; ++j)
      matrix[i * kSize + j] = matrix[j * kSize + i] = std::normal_distribution()(random);
  }
  const std::vector<Eigenpair> pairs = eigenpairs(matrix, kSize);
  EXPECT_TRUE(std::ranges::is_sorted(pairs, std::greater(), &Eigenpair::value));
  std::vector<double> rebuilt(matrix.size());
  for (const auto& [value, vector] : pairs) {
    EXPECT_GT(std::ranges::max(vector), -std::ranges::min(vector));
    for (Count k = 0; k < kSize * kSize; ++k)
      rebuilt[k] += value * vector[k / kSize] * vector[k % kSize];
  }
  expect_elements(rebuilt, matrix);
}

TEST(Orthonormalise, KeepsWhatIsNew) {
  const std::vector<std::vector<double>> others{{0.6, 0.8, 0}};
  std::vector<double> vector{3 + 2.4, 4 - 1.8, 4};
  EXPECT_NEAR(orthonormalise(vector, others), 5, 1e-12);
  expect_elements(vector, {0.48, -0.36, 0.8});
}

TEST(Remainders, OfPowersAreLegendresPolynomials) {
  const std::vector<Remainder> found = remainders(4, [](Count i, Count j) {  // from -1 to 1
    return (i + j) % 2 == 0 ? 2 / static_cast<double>(i + j + 1) : 0;
  });
  expect_elements(found[2].shares, {-1.0 / 3, 0, 1, 0});
  expect_elements(found[3].shares, {0, -0.6, 0, 1});
  EXPECT_NEAR(found[0].squares, 2, 1e-12);
  EXPECT_NEAR(found[3].squares, 8.0 / 175, 1e-12);
}

TEST(Remainders, TakeNoShareOfAVectorOfZeros) {
  const std::vector<std::vector<double>> vectors{{0, 0}, {2, 0}, {1, 3}};
  const std::vector<Remainder> found = remainders(3, [&](Count i, Count j) {
    return std::inner_product(vectors[i].begin(), vectors[i].end(), vectors[j].begin(), 0.0);
  });
  expect_elements(found[1].shares, {0, 1, 0});
  expect_elements(found[2].shares, {0, -0.5, 1});
  EXPECT_NEAR(found[2].squares, 9, 1e-12);
}

TEST(BandedFit, WeighsItsEquations) {
  BandedFit fit(5);
  for (Count i = 0; i < 3; ++i) fit.add(i, {1, -2, 1}, 2, 1);  // a parabola
  fit.add(0, {1, 0, 0}, -1, 3);
  fit.add(0, {1, 0, 0}, 3, 1);
  fit.add(4, {1, 0, 0}, 16, 1);
  expect_elements(fit.solve(), {0, 1, 4, 9, 16});

  BandedFit loose(2);
  loose.add(0, {1, 0, 0}, 1, 1);
  EXPECT_TRUE(std::isnan(loose.solve()[1]));
}

}  // namespace
}  // namespace pleat::test
