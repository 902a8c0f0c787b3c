#include "formats/series/column_roles.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

using Names = std::span<const std::string>;

ColumnRoles::Column mission_flux(Names names) {
  return first_named(names,
                     {"pdcsap_flux", "kspsap_flux", "sap_flux", "ap_corr_flux", "ap_raw_flux"});
}

/// The bits of QUALITY that mark a row as useless, as lightkurve takes them. The rest are advice.
Count bad_quality_bits(Names names, const std::string& telescope) {
  // Attitude tweak, safe mode, coarse point, Earth point, and the unloading of the wheels.
  constexpr Count kPointing = 1 | 2 | 4 | 8 | 32;
  constexpr Count kKeplerOnly = 1 << 16 | 1 << 20;  // no data, thruster firing
  // Manual exclusion, detector anomaly.
  constexpr Count kKepler = kPointing | 256 | 16384 | kKeplerOnly;
  // Argabrightening, manual exclusion, impulsive outlier, bad calibration.
  constexpr Count kTess = kPointing | 16 | 128 | 512 | 16384;
  if (telescope == "tess") return kTess;
  if (telescope == "kepler" || telescope == "k2" || first_named(names, {"sap_quality"}))
    return kKepler;
  return kTess | kKeplerOnly;
}

ColumnRoles::Column error_of(Names names, const std::string& own) {
  if (own.starts_with("rate") && own.size() == 5)
    return first_named(names, {"error" + own.substr(4)});
  if (own.starts_with("ap_") && own.ends_with("_flux"))
    return first_named(names, {own.substr(0, own.size() - 4) + "err"});
  return first_named(names, {own + "_err", own + "_error", own + "err", "e_" + own});
}

}  // namespace

ColumnRoles::Column first_named(Names names, std::initializer_list<std::string> best_first) {
  for (const std::string& name : best_first) {
    if (const auto found = std::ranges::find(names, name); found != names.end())
      return found - names.begin();
  }
  return std::nullopt;
}

ColumnRoles::Column usual_values(Names names) {
  if (const auto flux = mission_flux(names)) return flux;
  constexpr std::array kUsual{"flux",     "value",  "rate",  "rate1", "count_rate",
                              "net_rate", "counts", "power", "mag"};
  return first_column(
      names, [&](const std::string& name) { return std::ranges::count(kUsual, name) > 0; });
}

bool names_photons(Names names) {
  return !usual_values(names) && first_named(names, {"pi", "pha"});
}

std::size_t column_named(const std::string& path, Names names, const std::string& name) {
  std::string joined = lowercase(name);
  std::ranges::replace(joined, ' ', '_');
  if (const auto found = first_named(names, {lowercase(name), joined})) return *found;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (name == std::to_string(index + 1)) return index;
  }
  throw InputError(
      "{}: there is no column '{}' among its {}: {}", path, name, names.size(),
      names.back().empty() ? "they have no names" : fmt::format("{}", fmt::join(names, ", ")));
}

ColumnRoles column_roles(const std::string& path, Names names, ColumnRoles::Column time,
                         ColumnRoles::Column value, const InputOptions& options,
                         const std::string& telescope) {
  ColumnRoles roles{.time = time, .value = value};
  if (!value) {
    if (options.energy) roles.energy = first_named(names, {"pi", "pha", "energy"});
    if (options.energy && !roles.energy)
      throw InputError("{}: has no column PI, PHA or ENERGY for --energy to choose by", path);
    if (!options.weights.empty()) roles.weight = column_named(path, names, options.weights);
    return roles;
  }
  if (options.energy || !options.weights.empty())
    throw InputError("{}: --energy and --weights are for lists of events", path);
  const std::string& own = names[*value];
  roles.error = error_of(names, own);
  if (!roles.error && (value == usual_values(names) || names.size() == 3))
    roles.error = first_named(names, {"error", "err", "stat_err"});
  if (roles.error == value) roles.error.reset();
  roles.are_magnitudes = own.find("mag") != std::string::npos;
  roles.is_mission = mission_flux(names).has_value();
  // Elsewhere, a column of this name might be 1 for a good row.
  const std::string mission = lowercase(telescope);
  if (roles.is_mission || mission == "tess" || mission == "kepler" || mission == "k2") {
    roles.quality = first_named(names, {"quality", "sap_quality"});
    roles.bad_quality = bad_quality_bits(names, mission);
  }
  roles.are_counts = own == "counts" || own == "net_counts";
  roles.exposure = first_named(names, {"fracexp"});
  // Beside a flux, a column of this name might number the frames.
  if (!roles.exposure && (roles.are_counts || own.find("rate") != std::string::npos))
    roles.exposure = first_named(names, {"exposure"});
  return roles;
}

}  // namespace pleat
