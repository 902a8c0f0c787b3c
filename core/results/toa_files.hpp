#pragma once

#include "model/findings.hpp"

namespace pleat {

/// In tempo2's format. A time whose pulse is not shown is a comment.
std::string tim_text(const SeriesHeader& header, const Refinement& refined);

/// As read_template_file() takes it.
std::string template_text(const Refinement& refined);

/// An MJD plus seconds, to more digits than a double holds.
std::string mjd_text(double mjd, double seconds);

}  // namespace pleat
