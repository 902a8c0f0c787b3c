#pragma once

#include "base/files/input_file.hpp"
#include "formats/opened.hpp"

namespace pleat {

/// Any sound FITS file but PSRFITS.
bool is_mission_fits(const InputFile& file);

/// An OGIP event list or RATE table, or a light curve of TESS, Kepler or K2. For another kind of
/// file, the InputError says what it holds.
OpenedSeries open_mission_fits(const std::string& path, const InputOptions& options);

}  // namespace pleat
