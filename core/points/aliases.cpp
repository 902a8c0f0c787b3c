#include "points/aliases.hpp"

#include <algorithm>
#include <array>
#include <complex>
#include <numbers>
#include <numeric>

namespace pleat::points {
namespace {

constexpr double kCoadds = 256;
constexpr double kAliasReach = 16;   // in units of 1 over the filled time
constexpr double kOversampling = 8;  // in units of 1 over the span
constexpr double kMostOffsets = 1 << 19;
constexpr std::size_t kMostAliases = 32;  // each way
constexpr double kLeastLikeness = 0.7;

}  // namespace

// They are the peaks of the window's own spectrum.
std::vector<Alias> close_aliases(const Window& window) {
  const std::vector<double> times = window.times({});
  const std::vector<double> ones(times.size(), 1);
  const Points few = coadded(times, ones, ones, window.filled() / kCoadds);
  const auto spectrum_at = [&](double offset) {
    std::vector<std::complex<double>> terms;
    terms.reserve(few.times.size());
    for (std::size_t i = 0; i < few.times.size(); ++i) {
      terms.push_back(std::polar(few.weights[i] / static_cast<double>(times.size()),
                                 2 * std::numbers::pi * offset * few.times[i]));
    }
    return terms;
  };
  const double step = 1 / (kOversampling * window.duration());
  std::vector<std::complex<double>> terms = spectrum_at(0);
  std::vector<std::complex<double>> turns = spectrum_at(step);
  for (std::complex<double>& turn : turns) turn /= std::abs(turn);

  std::vector<std::pair<double, double>> peaks;  // height and offset
  std::array<double, 3> heights{1, 1, 1};
  const auto count =
      static_cast<Count>(std::min(kAliasReach / window.filled() / step, kMostOffsets));
  for (Count i = 0; i < count; ++i) {
    std::complex<double> sum;
    for (std::size_t j = 0; j < terms.size(); ++j) sum += terms[j] *= turns[j];
    heights = {heights[1], heights[2], std::sqrt(std::norm(sum))};
    const auto [before, top, after] = heights;
    if (i == 0 || top < kLeastLikeness || top <= before || top < after) continue;
    const double beyond = (after - before) / (2 * (2 * top - before - after));
    peaks.emplace_back(top + beyond * (after - before) / 4,
                       (static_cast<double>(i) + beyond) * step);
  }
  std::ranges::sort(peaks, std::greater());
  peaks.resize(std::min(peaks.size(), kMostAliases));
  std::vector<Alias> aliases;
  for (const auto& [height, offset] : peaks) {
    terms = spectrum_at(offset);
    const double shift = std::arg(std::reduce(terms.begin(), terms.end())) / (2 * std::numbers::pi);
    aliases.insert(aliases.end(), {{offset, shift}, {-offset, -shift}});
  }
  return aliases;
}

}  // namespace pleat::points
