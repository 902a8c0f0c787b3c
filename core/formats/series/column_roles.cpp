#include "formats/series/column_roles.hpp"

#include <fmt/ranges.h>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

using Names = std::span<const std::string>;

ColumnRoles::Column first_named(Names names, std::initializer_list<std::string> best_first) {
  for (const std::string& name : best_first) {
    if (const auto found = std::ranges::find(names, name); found != names.end())
      return found - names.begin();
  }
  return std::nullopt;
}

ColumnRoles::Column mission_flux(Names names) {
  return first_named(names, {"pdcsap_flux", "kspsap_flux", "sap_flux"});
}

ColumnRoles::Column photon_energy(Names names) {
  return first_named(names, {"pi", "pha", "energy"});
}

}  // namespace

ColumnRoles::Column usual_values(Names names) {
  if (const auto flux = mission_flux(names)) return flux;
  const auto found = std::ranges::find_if(names, [](const std::string& name) {
    return first_named({&name, 1}, {"flux", "value", "rate", "counts", "power", "mag"}).has_value();
  });
  return found == names.end() ? std::nullopt : ColumnRoles::Column(found - names.begin());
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
                         ColumnRoles::Column value, const InputOptions& options) {
  ColumnRoles roles{.time = time, .value = value};
  if (!value) {
    if (options.energy) roles.energy = photon_energy(names);
    if (options.energy && !roles.energy)
      throw InputError("{}: has no column PI, PHA or ENERGY for --energy to choose by", path);
    if (!options.weights.empty()) roles.weight = column_named(path, names, options.weights);
    return roles;
  }
  if (options.energy || !options.weights.empty())
    throw InputError("{}: --energy and --weights are for lists of events", path);
  const std::string& own = names[*value];
  roles.error = first_named(names, {own + "_err", own + "_error", own + "err", "e_" + own});
  if (!roles.error && (value == usual_values(names) || names.size() == 3))
    roles.error = first_named(names, {"error", "err", "stat_err"});
  if (roles.error == value) roles.error.reset();
  roles.is_mission = mission_flux(names).has_value();
  // Elsewhere, a column of this name might be 1 for a good row.
  if (roles.is_mission) roles.quality = first_named(names, {"quality", "sap_quality"});
  roles.exposure = first_named(names, {"fracexp"});
  roles.are_counts = own == "counts";
  return roles;
}

}  // namespace pleat
