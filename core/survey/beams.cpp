#include "survey/beams.hpp"

#include <numbers>

#include "base/text.hpp"
#include "config/sites.hpp"
#include "timing/barycentre.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

constexpr double kOnePosition = 1e-4;      // degrees
constexpr double kHarmlessOverlap = 0.01;  // of the shorter one, as rounded dates may give

bool are_different_names(const std::string& a, const std::string& b) {
  const auto is_named = [](const std::string& name) {
    return !name.empty() && name != "unknown" && name != "fake" && name != "none";
  };
  return a != b && lowercase(a) != lowercase(b) && is_named(lowercase(a)) && is_named(lowercase(b));
}

bool are_different_telescopes(const std::string& a, const std::string& b) {
  if (!are_different_names(a, b)) return false;
  const std::optional<Site> first = site_named(a);
  const std::optional<Site> second = site_named(b);
  return !first || !second || first->place != second->place;
}

bool are_different_places(const std::optional<Position>& a, const std::optional<Position>& b) {
  if (!a || !b) return a || b;
  return std::abs(a->dec - b->dec) > kOnePosition || degrees_apart(*a, *b) > kOnePosition;
}

}  // namespace

double beam_width_of(const SeriesHeader& header) {
  const double dish = site_named(header.telescope).value_or(Site()).dish;
  const double frequency =
      header.band ? (header.band->lowest + header.band->highest) / 2 : header.top_frequency;
  if (!(dish > 0 && frequency > 0)) return 0;
  return 1.2 * kSpeedOfLight / (1e6 * frequency) / dish * 180 / std::numbers::pi;
}

bool is_dated(const SeriesHeader& header) {
  return header.mjd > kDatedMjds.min && header.mjd < kDatedMjds.max;
}

bool overlap_in_time(const SeriesHeader& a, const SeriesHeader& b) {
  const double first = a.shape.duration();
  const double second = b.shape.duration();
  double later = b.start - a.start;  // seconds
  if (a.dating && b.dating && a.barycentric != b.barycentric) {
    later = (b.dating->epoch - a.dating->epoch) * kSecondsInDay + (first - second) / 2;
  } else if (is_dated(a) && is_dated(b)) {
    later = (b.mjd.value() - a.mjd.value()) * kSecondsInDay;
  }
  return std::min(first, later + second) - std::max(0.0, later) >
         kHarmlessOverlap * std::min(first, second);
}

bool are_one_exposure(const SeriesHeader& a, const SeriesHeader& b) {
  if (!is_dated(a) || !is_dated(b) || are_different_places(a.position, b.position)) return false;
  if (a.beam && b.beam && a.beam != b.beam) return false;
  if (a.band && b.band && (a.band->lowest > b.band->highest || b.band->lowest > a.band->highest))
    return false;
  return overlap_in_time(a, b) && !are_different_telescopes(a.telescope, b.telescope);
}

}  // namespace pleat
