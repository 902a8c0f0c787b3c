#include "results/report/heading.hpp"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>

#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/coordinates.hpp"
#include "model/columns.hpp"
#include "results/report/axis.hpp"
#include "timing/source_clock.hpp"

namespace pleat::picture {
namespace {

/// To two digits of the error, or else to so many of its own.
std::string value_text(const Measurement& own, int digits) {
  if (!(own.error > 0 && std::isfinite(own.error)))
    return replace_all(fmt::format("{:.{}g}", own.value, digits), "-", "−");
  const int decimals = decimals_for(own.error, 2);
  return decimal_text(own.value, decimals) + " ± " + decimal_text(own.error, decimals);
}

std::string time_text(const Measurement& seconds, int digits) {
  const TimeUnit& unit = readable_unit(seconds.value);
  return fmt::format(
      "{} {}", value_text({seconds.value / unit.seconds, seconds.error / unit.seconds}, digits),
      unit_symbol(unit));
}

/// Of a period that has no error: down to the change that would drift the pulse by a tenth of its
/// width.
int searched_digits(const Peak& peak, const SeriesHeader& header) {
  const double share = 0.1 * peak.duty_cycle() * peak.period / header.shape.duration();
  return std::clamp(decimals_for(share, 1) + 1, 3, 12);
}

/// The search's values stand in for those of a fold.
Refinement as_searched(const Candidate& own, const SeriesHeader& header) {
  const Orbit& orbit = own.motion.orbit;
  return {.period = {own.peak.period, NAN},
          .dm = {header.dm.value_or(0), NAN},
          .accel = {own.motion.accel, NAN},
          .ducy = {own.peak.duty_cycle(), NAN},
          .snr = own.peak.snr,
          .jerk = {own.motion.jerk, NAN},
          .orbit_period = {orbit.period, NAN},
          .orbit_size = {orbit.size, NAN}};
}

std::vector<std::string> numbers_of(const Findings& findings, const Candidate& own) {
  const SeriesHeader& header = findings.header(own.series);
  const bool is_stack = findings.kind == FindingsOf::stack;
  const Refinement searched = as_searched(own, header);
  const Refinement& best = own.refined ? *own.refined : searched;
  const bool is_fixed = own.refined && !is_stack && std::isnan(best.period.error);
  const int digits = is_fixed ? 12 : searched_digits(own.peak, header);

  std::vector<std::string> numbers{"Period " + time_text(best.period, digits)};
  if (header.barycentric) numbers.back() += fmt::format(" ({})", time_frame(header));
  if (is_fixed) numbers.back() += ", held fixed";
  const auto add = [&](const char* name, const Measurement& value, const char* unit) {
    if (value.error > 0 || std::isnormal(value.value))
      numbers.push_back(fmt::format("{} {} {}", name, value_text(value, 5), unit));
  };
  add("DM", best.dm, "pc cm⁻³");
  numbers.push_back("S/N " + decimal_text(best.snr, 1));
  if (!std::isnan(best.duration)) {
    if (best.depth > 0) numbers.push_back("Depth " + value_text({100 * best.depth}, 3) + "%");
    numbers.push_back("Duration " + time_text({best.duration}, 3));
  } else {
    const Measurement& w50 = best.measures.w50;
    const double percent = 100 / (w50.value > 0 ? best.period.value : 1);
    const Measurement& width = w50.value > 0 ? w50 : best.ducy;
    numbers.push_back(fmt::format("Duty cycle {}%",
                                  value_text({percent * width.value, percent * width.error}, 2)));
  }
  const PulseMeasures& measures = best.measures;
  if (measures.w50.value > 0) numbers.push_back("W50 " + time_text(measures.w50, 3));
  if (measures.scatter_time.value > 0)
    numbers.push_back("Scattering time " + time_text(measures.scatter_time, 3));
  add("Flux density", measures.flux, "mJy");
  if (is_stack && best.accel.value != 0) {
    const double pdot = best.accel.value * best.period.value / kSpeedOfLight;
    numbers.push_back("Period derivative " + value_text({pdot}, 3));
  } else if (best.orbit_period.value > 0) {
    numbers.push_back("Orbital period " + time_text(best.orbit_period, 5));
    add("Projected radius", best.orbit_size, "lt-s");
  } else {
    add("Acceleration", best.accel, "m s⁻²");
    add("Jerk", best.jerk, "m s⁻³");
  }
  if (own.is_undecided())
    numbers.push_back("Rival period " + time_text({best.rival_period}, digits));
  return numbers;
}

std::string title_of(const Candidate& own, Count rank) {
  std::string title = fmt::format("Candidate {}", rank);
  const char* separator = ": ";
  const auto add = [&](const std::string& words) {
    title += std::exchange(separator, "; ") + words;
  };
  if (!own.known.empty()) add(own.known);
  if (const auto& ratio = own.harmonic) {
    add(fmt::format("harmonic {}/{} of candidate {}", ratio->numerator, ratio->denominator,
                    ratio->parent));
  }
  if (!own.verdict.is_clear()) add("flagged " + replace_all(own.verdict.words(), " ", ", "));
  if (!own.verdict.reason().empty()) title += fmt::format(" ({})", own.verdict.reason());
  return title;
}

/// Without its sign, and with up to four decimals of a second.
std::string angle_text(double angle, Count turn, int decimals) {
  const double scale = 3600 * std::pow(10, decimals);
  const std::string text = sexagesimal_text(std::round(std::abs(angle) * scale) / scale, turn);
  return text.substr(0, text.find('.') + (decimals > 0 ? 1 + decimals : 0));
}

std::vector<std::string> origins_of(const Findings& findings, const Candidate& own) {
  const SeriesHeader& header = findings.header(own.series);
  std::vector<std::string> origins;
  const auto add_name = [&](const std::string& name) {
    if (!name.empty() && !is_among(" unknown none fake ", lowercase(name))) origins.push_back(name);
  };
  add_name(header.source);
  add_name(header.telescope);
  if (const auto& epochs = findings.members;
      findings.kind == FindingsOf::stack && !epochs.empty()) {
    origins.push_back(fmt::format("{} epochs, each centred on its pulse", epochs.size()));
    if (epochs.front().mjd && epochs.back().mjd)
      origins.push_back(
          fmt::format("MJD {:.2f} to {:.2f}", *epochs.front().mjd, *epochs.back().mjd));
  } else {
    origins.push_back(std::filesystem::path(header.path).filename());
    if (header.mjd) origins.push_back(fmt::format("MJD {:.5f}", *header.mjd));
  }
  if (const auto& place = header.position) {
    origins.push_back(fmt::format("RA {}, Dec {}{} (J2000)", angle_text(place->ra / 15, 24, 1),
                                  place->dec < 0 ? "−" : "+", angle_text(place->dec, 360, 0)));
  }
  if (const Listing& listing = own.listing; listing.sightings > 1)
    origins.push_back(
        fmt::format("Seen in {} observations: {}", listing.sightings, listing.seen_in));
  if (!own.refined || own.refined->profile.empty())
    origins.emplace_back("These results have no fold of it");
  return origins;
}

}  // namespace

Heading heading_of(const Findings& findings, Count index) {
  const Candidate& own = findings.candidates[index];
  Heading heading{printable(title_of(own, index + 1)), numbers_of(findings, own),
                  origins_of(findings, own)};
  for (std::string& origin : heading.origins) origin = printable(origin);
  return heading;
}

}  // namespace pleat::picture
