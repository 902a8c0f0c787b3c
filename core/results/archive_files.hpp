#pragma once

#include "model/findings.hpp"

namespace pleat {

/// Fold-mode PSRFITS, of a refined candidate that has an archive.
std::string archive_bytes(const Findings& findings, const Candidate& candidate);

}  // namespace pleat
