#include "clean/series/lines.hpp"

#include <cmath>

#include "base/errors.hpp"
#include "base/maths/spans.hpp"

namespace pleat {
namespace {

using Lines = std::vector<Bounds<double>>;

constexpr double kFewestMainsHarmonics = 12;
constexpr double kMostMainsHarmonics = 1e6;
constexpr double kAliasShare = 0.1;  // of the spectrum, after which no more aliases are removed
constexpr int kMostLineMoves = 12;

}  // namespace

Lines lines_as_sampled(const Lines& lines, double rate) {
  const double nyquist = rate / 2;
  Lines seen;
  double aliased = 0;  // Hz
  for (const Bounds<double>& line : lines) {
    const double centre = std::abs(std::remainder((line.min + line.max) / 2, rate));
    const double half = (line.max - line.min) / 2;
    if (line.min <= nyquist) {
      seen.push_back({std::max(line.min, 0.0), std::min(line.max, nyquist)});
    } else if (centre > half && aliased < kAliasShare * nyquist) {
      // An alias at 0 Hz is left: averaging over a sample cancels it, and slow pulsars live there.
      seen.push_back({centre - half, std::min(centre + half, nyquist)});
      aliased += 2 * half;
    }
  }
  return in_order_and_apart(std::move(seen));
}

Lines interference_lines(const CleanSettings& settings, Lines listed, double highest) {
  if (const double mains = settings.mains.value_or(0); mains > 0) {
    const double harmonics = (highest + settings.mains_width) / mains;
    if (harmonics > kMostMainsHarmonics) {
      throw InputError("--mains {:g} has over a million harmonics below {:g} Hz", mains, highest);
    }
    for (Count h = 1; h <= static_cast<Count>(std::max(harmonics, kFewestMainsHarmonics)); ++h) {
      const double centre = static_cast<double>(h) * mains;
      listed.push_back({centre - settings.mains_width, centre + settings.mains_width});
    }
  }
  return in_order_and_apart(std::move(listed));
}

LineMove LineFit::next(const LineSums& sums) {
  const double slope = sums.residual_by_gradient;
  const double carried = moves_ == 0 ? 0 : slope / slope_;
  slope_ = slope;
  direction_squares_ = sums.gradient_squares + 2 * carried * sums.gradient_by_direction +
                       carried * carried * direction_squares_;
  const double length = slope / direction_squares_;
  is_done_ = !(slope > 0 && length > 0 && std::isfinite(length));
  if (is_done_) return {};

  // White noise has a variance of 1, unless it could not be measured and has less. From noise
  // alone, the first move takes two variances for each bin.
  const double taken = length * slope;
  const double variance = std::min((sums.residual_squares - taken) / coadds_, 1.0);
  const Count negligible = moves_ == 0 ? 3 * bins_ + 10 : 2 * lines_;
  is_done_ = ++moves_ == kMostLineMoves || taken < static_cast<double>(negligible) * variance;
  return {static_cast<float>(carried), static_cast<float>(length)};
}

}  // namespace pleat
