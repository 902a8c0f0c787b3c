#include "results/par_files.hpp"

#include <cstring>
#include <fstream>
#include <numbers>

#include "base/errors.hpp"
#include "formats/common/coordinates.hpp"
#include "timing/known_motion.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

constexpr const char* kParFolder = "par";
constexpr double kUndatedMjd = 50000;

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
  par.add_unless_0("PBDOT", orbit.period_rate);
  par.add_unless_0("A1DOT", orbit.size_rate);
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

std::vector<std::filesystem::path> par_files_in(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder / kParFolder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("cand") &&
        name.substr(std::min(name.find_first_not_of("0123456789", 4), name.size())) == ".par")
      files.push_back(entry.path());
  }
  return files;
}

}  // namespace

std::string par_file_name(Count rank) {
  return fmt::format("{}/cand{}.par", kParFolder, rank);
}

std::string par_text(const Findings& findings, Count index) {
  const Candidate& candidate = findings.candidates[index];
  const Refinement& refined = candidate.refined.value();
  const SeriesHeader& header = findings.header(candidate.series);
  const Dating dating = header.dating.value_or(
      Dating{header.mjd.value_or(kUndatedMjd) + header.shape.duration() / 2 / kSecondsInDay});
  const TimingModel given = at_epoch(findings.ephemeris.value_or(TimingModel()), dating.epoch);

  ParText par;
  if (!header.mjd)
    par.comment(
        fmt::format("The data have no date, and are taken to start at MJD {}.", kUndatedMjd));
  if (!header.dating && header.barycentric != true)
    par.comment("These values are in the frame of the data, which could not be barycentred.");
  par.add("PSR", fmt::format("cand{}", index + 1));
  if (const auto& position = given.position ? given.position : header.position) {
    par.add("RAJ", sexagesimal_text(position->ra / 15, 24));
    par.add("DECJ", sexagesimal_text(position->dec, 360));
  }

  const Motion motion = refined.motion();
  const Orbit& orbit = motion.orbit;
  const double speed = orbit.size == 0 ? 0
                                       : 2 * std::numbers::pi * orbit.size / orbit.period *
                                             std::cos(2 * std::numbers::pi * orbit.phase);
  const double f0 = (1 + speed) / (refined.period.value * dating.source_rate);
  const double per_accel = f0 / kSpeedOfLight;
  par.add("F0", f0, f0 * refined.period.error / refined.period.value);
  par.add_unless_0("F1", given.f1 - per_accel * motion.accel, per_accel * refined.accel.error);
  par.add_unless_0("F2", given.f2 - per_accel * motion.jerk, per_accel * refined.jerk.error);
  par.add("PEPOCH", dating.epoch);
  par.add("DM", refined.dm.value, refined.dm.error);
  if (given.orbit.period > 0) add_known_orbit(given.orbit, par);
  if (orbit.size != 0) add_fitted_orbit(refined, dating, speed, par);
  par.add("EPHEM", "DE440");
  par.add("UNITS", "TDB");
  return std::move(par).take();
}

void write_par_files(const Findings& findings, const std::filesystem::path& folder) {
  for (Count index = 0; index < std::ssize(findings.candidates); ++index) {
    if (!findings.candidates[index].refined) continue;
    std::error_code ignored;  // the write then fails
    std::filesystem::create_directory(folder / kParFolder, ignored);
    const std::filesystem::path path = folder / par_file_name(index + 1);
    if (!(std::ofstream(path) << par_text(findings, index) << std::flush))
      throw RunError("{}: cannot be written: {}", path.string(), std::strerror(errno));
  }
}

void copy_par_files(const std::filesystem::path& from, const std::filesystem::path& to) {
  for (const std::filesystem::path& file : par_files_in(from)) {
    std::filesystem::create_directory(to / kParFolder);
    std::filesystem::copy_file(file, to / kParFolder / file.filename());
  }
}

void remove_par_files(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const std::filesystem::path& file : par_files_in(folder))
    std::filesystem::remove(file, ignored);
  if (std::filesystem::is_directory(folder / kParFolder, ignored))
    std::filesystem::remove(folder / kParFolder, ignored);  // unless it has other files
}

}  // namespace pleat
