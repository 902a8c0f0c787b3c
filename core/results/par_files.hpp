#pragma once

#include "model/findings.hpp"

namespace pleat {

/// The ephemeris of a refined candidate.
std::string par_text(const Findings& findings, Count index);

/// Whether that is barycentric where the data are not, so that a program which folds with it must
/// know the observatory.
bool par_needs_site(const SeriesHeader& header);

}  // namespace pleat
