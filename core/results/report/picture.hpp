#pragma once

#include "model/findings.hpp"

namespace pleat {

/// The bytes of a PNG that shows one candidate's numbers and folds. All are of one size and layout.
std::string candidate_picture(const Findings& findings, Count index);

}  // namespace pleat
