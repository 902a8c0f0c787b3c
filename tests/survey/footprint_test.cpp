#include "survey/shortlist/footprint.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <random>

namespace pleat::test {
namespace {

using Place = std::complex<double>;  // in spacings

constexpr double kTiedSpacing = 10.0 / 3600;

std::vector<Place> hexagon(int rings) {
  std::vector<Place> places;
  for (int q = -rings; q <= rings; ++q) {
    for (int r = -rings; r <= rings; ++r) {
      if (std::abs(q + r) <= rings) places.emplace_back(q + r / 2.0, r * std::sqrt(0.75));
    }
  }
  return places;
}

/// Whether every beam that is over a quarter of the best is taken for one source's.
bool is_one_source(std::span<const Place> places, const std::function<double(Place)>& snr_at,
                   std::mt19937& random) {
  std::vector<shortlist::BeamLevel> levels;
  for (const Place place : places) {
    const double snr = snr_at(place) + std::normal_distribution()(random);
    levels.push_back({kTiedSpacing * place.real(), kTiedSpacing * place.imag(), snr > 7 ? snr : 0});
  }
  const shortlist::BeamLevel best = std::ranges::max(levels, {}, &shortlist::BeamLevel::snr);
  for (shortlist::BeamLevel& own : levels)
    own = {own.east - best.east, own.north - best.north, own.snr};
  const double limit = std::max(7.0, best.snr / 4);
  const double reach =
      std::max(shortlist::footprint_reach(levels, limit, kTiedSpacing), 1.6 * kTiedSpacing);
  return std::ranges::all_of(levels, [&](const shortlist::BeamLevel& own) {
    return own.snr < limit || std::hypot(own.east, own.north) < reach;
  });
}

TEST(Footprint, SourcesInEllipticalBeamsPassAndInterferenceDoesNot) {
  constexpr int kDraws = 200;
  std::mt19937 random(1);
  const auto uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  int sources = 0;
  int even = 0;
  int ragged = 0;
  for (int draw = 0; draw < kDraws; ++draw) {
    const std::vector<Place> places = hexagon(3 + draw % 3);
    const Place centre(uniform(-2, 2), uniform(-2, 2));
    const Place turn = std::polar(1.0, uniform(0, std::numbers::pi));
    const double width = uniform(1.5, 5);  // to the first null
    const double ratio = uniform(1, 3);
    const double peak = std::exp(uniform(std::log(10), std::log(200)));
    const auto sinc_squared = [&](Place place) {
      const Place own = (place - centre) * turn;
      const double angle = std::numbers::pi * std::hypot(own.real() / ratio, own.imag()) / width;
      return peak * std::pow(std::sin(angle) / angle, 2);
    };
    sources += is_one_source(places, sinc_squared, random) ? 1 : 0;
    const double level = uniform(6.5, 40);
    even += is_one_source(
                places, [&](Place) { return level; }, random)
                ? 1
                : 0;
    ragged += is_one_source(
                  places, [&](Place) { return level * uniform(0.3, 1.7); }, random)
                  ? 1
                  : 0;
  }
  EXPECT_GE(sources, 0.97 * kDraws);
  EXPECT_LE(even, 0.01 * kDraws);
  EXPECT_LE(ragged, 0.01 * kDraws);
}

}  // namespace
}  // namespace pleat::test
