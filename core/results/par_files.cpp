#include "results/par_files.hpp"

#include <fmt/format.h>

#include <numbers>

#include "formats/common/coordinates.hpp"
#include "results/ephemeris.hpp"
#include "results/toa_files.hpp"
#include "timing/dispersion.hpp"
#include "timing/known_motion.hpp"

namespace pleat {
namespace {

class ParText {
 public:
  void add(const char* key, std::string_view value) {
    text_ += fmt::format("{:<8} {}\n", key, value);
  }
  /// A value with an error is marked as one to fit.
  void add(const char* key, double value, double error = NAN) {
    add(key, error > 0 && std::isfinite(error) ? fmt::format("{} 1 {:.3g}", value, error)
                                               : fmt::format("{}", value));
  }
  void add_unless_0(const char* key, double value, double error = NAN) {
    if (value != 0) add(key, value, error);
  }
  /// In TEMPO's units of 1e-12, which PRESTO always takes, and the others tell by the value's size.
  void add_small_rate(const char* key, double value) {
    if (std::abs(value) > 1e-18) add(key, 1e12 * value);
  }
  void comment(std::string_view words) { text_ += fmt::format("# {}\n", words); }
  std::string take() && { return std::move(text_); }

 private:
  std::string text_;
};

void add_known_orbit(const KeplerOrbit& orbit, ParText& par) {
  constexpr double kDegrees = 180 / std::numbers::pi;
  par.add("BINARY", "DD");
  par.add("PB", orbit.period / kSecondsInDay);
  par.add("A1", orbit.size);
  par.add("ECC", orbit.eccentricity);
  par.add("OM", std::fmod(orbit.periastron * kDegrees + 360, 360));
  par.add("T0", orbit.epoch);
  par.add_unless_0("OMDOT", orbit.periastron_rate * kDegrees * 365.25 * kSecondsInDay);
  par.add_unless_0("GAMMA", orbit.gamma);
  par.add_small_rate("PBDOT", orbit.period_rate);
  par.add_small_rate("XDOT", orbit.size_rate);  // PRESTO does not read A1DOT
}

/// `speed` is the source's in the middle of the data, over that of light.
void add_fitted_orbit(const Refinement& refined, const Dating& dating, double speed, ParText& par) {
  const Orbit orbit = refined.motion().orbit;
  const double period = orbit.period * dating.bary_rate;
  const double size = orbit.size / (1 + speed);
  const double since_node =
      std::remainder(orbit.phase, 1) * period + size * std::sin(2 * std::numbers::pi * orbit.phase);
  par.add("BINARY", "ELL1");
  par.add("PB", period / (1 + speed) / kSecondsInDay, refined.orbit_period.error / kSecondsInDay);
  par.add("A1", size, refined.orbit_size.error);
  par.add("TASC", dating.epoch - since_node / kSecondsInDay,
          refined.orbit_phase.error * period / kSecondsInDay);
  par.add("EPS1", 0);
  par.add("EPS2", 0);
}

/// At the barycentre, whose code every program knows. The Earth's motion shifts the frequency too.
void add_reference(const Toa& toa, const SeriesHeader& header, const Dating& dating, ParText& par) {
  if (!std::isfinite(toa.time) || !(std::abs(dating.epoch) < kDatedMjds.max)) return;
  const double since_middle = toa.time - header.shape.duration() / 2;
  par.add("TZRMJD", mjd_text(dating.epoch, since_middle * dating.bary_rate));
  par.add("TZRFRQ", toa.frequency / dating.bary_rate);
  par.add("TZRSITE", kBarycentreCode);
}

}  // namespace

bool par_needs_site(const SeriesHeader& header) {
  return header.dating && header.barycentric != true;
}

std::string par_text(const Findings& findings, Count index) {
  const Candidate& candidate = findings.candidates[index];
  const Refinement& refined = candidate.refined.value();
  const SeriesHeader& header = findings.header(candidate.series);
  Dating dating = dating_or_local(findings, header);
  double dm = refined.dm.value;
  // A series says only what it was dedispersed at.
  if (findings.ephemeris && findings.channelised_files.empty() && !(refined.dm.error > 0))
    dm = findings.ephemeris->dm.value_or(dm);
  if (header.dating) dating.epoch -= dispersion_lag(header, dm) / kSecondsInDay;
  const TimingModel given = at_epoch(findings.ephemeris.value_or(TimingModel()), dating.epoch);

  ParText par;
  if (!header.dating && (!header.mjd || header.barycentric == true)) {
    par.comment(fmt::format("{}, and are taken to start at MJD {}.", kUndatedRemark,
                            header.mjd.value_or(kUndatedMjd)));
  }
  if (!header.dating && header.barycentric != true)
    par.comment(fmt::format("{}, which could not be barycentred.", kLocalRemark));
  par.add("PSR", fmt::format("cand{}", index + 1));
  if (const auto& position = given.position ? given.position : header.position) {
    par.add("RAJ", sexagesimal_text(position->ra / 15, 24));
    par.add("DECJ", sexagesimal_text(position->dec, 360));
    const double across = std::cos(position->dec * std::numbers::pi / 180);
    par.add_unless_0("PMRA", given.drift.ra * across / kMilliarcsecondInYear);
    par.add_unless_0("PMDEC", given.drift.dec / kMilliarcsecondInYear);
  }

  const Motion motion = refined.motion();
  const Orbit& orbit = motion.orbit;
  const double speed = orbital_speed(orbit);
  const double f0 = (1 + speed) / (refined.period.value * dating.source_rate);
  const double per_accel = f0 / kSpeedOfLight;
  par.add("F0", f0, f0 * refined.period.error / refined.period.value);
  par.add("F1", given.f1 - per_accel * motion.accel,
          per_accel * refined.accel.error);  // even as 0, to be fitted later
  par.add_unless_0("F2", given.f2 - per_accel * motion.jerk, per_accel * refined.jerk.error);
  par.add("PEPOCH", dating.epoch);
  par.add("DM", dm, refined.dm.error);
  if (given.orbit.period > 0) add_known_orbit(given.orbit, par);
  if (orbit.size != 0) add_fitted_orbit(refined, dating, speed, par);
  add_reference(refined.reference, header, dating_or_local(findings, header), par);
  par.add("EPHEM", "DE440");
  par.add("UNITS", "TDB");
  return std::move(par).take();
}

}  // namespace pleat
