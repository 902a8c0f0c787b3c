#pragma once

#include <string>
#include <vector>

namespace pleat {

/// A profile in text, evenly over one turn: the last number of each row. Throws an InputError.
std::vector<double> read_template_file(const std::string& path);

}  // namespace pleat
