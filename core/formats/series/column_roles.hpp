#pragma once

#include <algorithm>
#include <span>

#include "formats/opened.hpp"

namespace pleat {

/// What a table's columns hold, by the names that missions and their users give them.
struct ColumnRoles {
  using Column = std::optional<std::size_t>;

  Column time;
  Column value;  // absent in a list of events
  Column error;
  Column quality;   // bits
  Column exposure;  // in proportion to the time that the row was observed for
  Column energy;    // only if events are chosen by it
  Column weight;
  Count bad_quality = 0;    // the bits that spoil a row
  bool are_counts = false;  // the values are not yet corrected for the exposure
  bool are_magnitudes = false;
  bool guesses_error = false;  // as it is only the column after the values
  bool is_mission = false;     // they are the fluxes of TESS, Kepler or K2
};

// Names are in lower case, and without units.

ColumnRoles::Column first_column(std::span<const std::string> names, const auto& is_wanted) {
  const auto found = std::ranges::find_if(names, is_wanted);
  return found == names.end() ? std::nullopt : ColumnRoles::Column(found - names.begin());
}

/// The column with the first of these names that any has.
ColumnRoles::Column first_named(std::span<const std::string> names,
                                std::initializer_list<std::string> best_first);

/// The column that is most likely to hold a light curve, if any has such a name.
ColumnRoles::Column usual_values(std::span<const std::string> names);

/// Whether a table with no usual values has a column that only photons have.
bool names_photons(std::span<const std::string> names);

/// By its name or its number from 1. Throws an InputError that names the file and the columns.
std::size_t column_named(const std::string& path, std::span<const std::string> names,
                         const std::string& name);

/// Finds the rest. `telescope` may be empty. Throws an InputError for options that do not suit the
/// table.
ColumnRoles column_roles(const std::string& path, std::span<const std::string> names,
                         ColumnRoles::Column time, ColumnRoles::Column value,
                         const InputOptions& options, const std::string& telescope = "");

}  // namespace pleat
