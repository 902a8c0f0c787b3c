#include "survey/shortlist/sky.hpp"

#include <numbers>
#include <numeric>

#include "base/maths/medians.hpp"
#include "config/sites.hpp"
#include "timing/barycentre.hpp"
#include "timing/source_clock.hpp"

namespace pleat::shortlist {
namespace {

/// Of the spacing: beyond the diagonal of a square, and short of a hexagon's second ring.
constexpr double kNeighbourReach = 1.6;
constexpr double kWidestSpacing = 4;  // widths; beams further apart have no sky in common
constexpr Bounds<double> kUnknownWidths{0.3, 2};  // degrees: of a lone beam, and the most
constexpr Count kSpacingsSampled = 16;
constexpr double kSamePlace = 1e-4;  // degrees

/// Degrees, or 0 if it is not known.
double width_of(const Beam& beam) {
  const double dish = site_named(beam.telescope).value_or(Site()).dish;
  if (!(dish > 0 && beam.frequency > 0)) return 0;
  return 1.2 * kSpeedOfLight / (1e6 * beam.frequency) / dish * 180 / std::numbers::pi;
}

}  // namespace

Sky::Sky(std::span<const Beam> beams, std::optional<double> width)
    : beams_(beams), pointing_(beams.size()), reaches_(beams.size()) {
  std::vector<Count> order(beams.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Count i) { return beams[i].member.mjd; });
  for (auto first = order.begin(); first != order.end(); ++pointings_) {
    const Member& own = beams[*first].member;
    const auto end = std::find_if(first + 1, order.end(), [&](Count i) {
      return !own.mjd || (*beams[i].member.mjd - *own.mjd) * kSecondsInDay > own.duration / 2;
    });
    const double spacing = spacings_.emplace_back(spacing_of({first, end}));
    for (; first != end; ++first) {
      const double known = width.value_or(width_of(beams[*first]));
      const double scale = known > 0     ? std::clamp(spacing, known, kWidestSpacing * known)
                           : spacing > 0 ? std::min(spacing, kUnknownWidths.max)
                                         : kUnknownWidths.min;
      pointing_[*first] = pointings_;
      reaches_[*first] = kNeighbourReach * scale;
    }
  }
}

double Sky::spacing_of(std::span<const Count> members) const {
  std::vector<double> nearest;
  for (Count i = 0; i < std::ssize(members); i += ceil_div(std::ssize(members), kSpacingsSampled)) {
    double least = HUGE_VAL;
    for (const Count other : members) {
      if (const double degrees = apart(members[i], other); degrees > kSamePlace)
        least = std::min(least, degrees);
    }
    if (std::isfinite(least)) nearest.push_back(least);
  }
  return nearest.empty() ? 0 : median_of(std::move(nearest));
}

double Sky::apart(Count beam, Count other) const {
  const auto& first = beams_[beam].member.position;
  const auto& second = beams_[other].member.position;
  return first && second ? degrees_apart(*first, *second) : NAN;
}

bool Sky::are_near(Count beam, Count other) const {
  return !(apart(beam, other) > std::max(reaches_[beam], reaches_[other]));
}

}  // namespace pleat::shortlist
