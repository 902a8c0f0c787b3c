#include "survey/shortlist/sky.hpp"

#include <numbers>
#include <numeric>

#include "base/maths/medians.hpp"
#include "survey/beams.hpp"
#include "survey/shortlist/footprint.hpp"
#include "timing/barycentre.hpp"

namespace pleat::shortlist {
namespace {

/// Of the spacing: beyond the diagonal of a square, and short of a hexagon's second ring.
constexpr double kNeighbourReach = 1.6;
constexpr double kWidestSpacing = 4;  // widths; beams further apart have no sky in common
constexpr double kWidestUnknown = 2;  // degrees
constexpr Count kSpacingsSampled = 16;
constexpr double kSamePlace = 1e-4;  // degrees

}  // namespace

Sky::Sky(std::span<const Beam> beams, std::optional<double> width)
    : beams_(beams), width_(width), pointing_(beams.size()), reaches_(beams.size()) {
  std::vector<Count> order(beams.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Count i) { return beams[i].member.mjd; });
  for (auto first = order.begin(); first != order.end();) {
    const Member& own = beams[*first].member;
    const auto end = std::find_if(first + 1, order.end(), [&](Count i) {
      return !own.mjd || (*beams[i].member.mjd - *own.mjd) * kSecondsInDay > own.duration / 2;
    });
    const double spacing = spacings_.emplace_back(spacing_of({first, end}));
    members_.emplace_back(first, end);
    for (; first != end; ++first) {
      const double known = width.value_or(beams[*first].width);
      const double scale = known > 0     ? std::clamp(spacing, known, kWidestSpacing * known)
                           : spacing > 0 ? std::min(spacing, kWidestUnknown)
                                         : kUsualBeamWidth;
      pointing_[*first] = pointings() - 1;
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
  double reach = std::max(reaches_[beam], reaches_[other]);
  // Tied-array beams may be far wider than their spacing. Within a pointing their S/N shows that.
  if (pointing_[beam] != pointing_[other] && !(has_width(beam) && has_width(other)))
    reach = std::max(reach, kNeighbourReach * kUsualBeamWidth);
  return !(apart(beam, other) > reach);
}

std::vector<std::pair<Count, std::array<double, 2>>> Sky::around(Count beam) const {
  constexpr double kRadians = std::numbers::pi / 180;
  std::vector<std::pair<Count, std::array<double, 2>>> places;
  const std::optional<Position>& centre = beams_[beam].member.position;
  for (const Count other : members_[pointing_[beam]]) {
    const std::optional<Position>& own = beams_[other].member.position;
    if (!centre || !own) continue;
    // Projected on the plane that touches the sky there, which also holds near a pole.
    const double east = (own->ra - centre->ra) * kRadians;
    const double from = centre->dec * kRadians;
    const double to = own->dec * kRadians;
    places.push_back(
        {other,
         {std::cos(to) * std::sin(east) / kRadians,
          (std::sin(to) * std::cos(from) - std::cos(to) * std::sin(from) * std::cos(east)) /
              kRadians}});
  }
  return places;
}

double Sky::footprint_of(Count best, const std::map<Count, double>& snrs) const {
  if (has_width(best)) return 0;
  std::vector<BeamLevel> levels;
  for (const auto& [beam, place] : around(best))
    levels.push_back({place[0], place[1], snrs.contains(beam) ? snrs.at(beam) : 0});
  return footprint_reach(levels, std::max(kUsualThreshold, kSidelobeShare * snrs.at(best)),
                         spacing_around(best));
}

}  // namespace pleat::shortlist
