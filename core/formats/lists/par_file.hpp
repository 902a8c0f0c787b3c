#pragma once

#include "model/timing_model.hpp"

namespace pleat {

/// Reads an ephemeris of TEMPO, TEMPO2, PINT or psrcat, and warns of the parameters that it leaves
/// out. Throws an InputError that names the file.
TimingModel read_par_file(const std::string& path);

}  // namespace pleat
