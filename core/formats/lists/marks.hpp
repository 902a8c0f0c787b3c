#pragma once

#include <string>
#include <vector>

namespace pleat {

/// A reviewer's verdict on a candidate, from a report's marks.csv.
struct Mark {
  std::string mark;      // pulsar, maybe, rfi or noise
  std::string reviewer;  // empty if it is not given
  std::string file;      // that was searched; empty if it is not given
  double period = 0;     // seconds
  double dm = 0;
  std::string observation;  // its name in a short list; may be empty
};

/// Throws an InputError that names the file and the line.
std::vector<Mark> read_marks(const std::string& path);

}  // namespace pleat
