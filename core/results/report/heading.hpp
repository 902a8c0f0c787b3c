#pragma once

#include "model/findings.hpp"

namespace pleat::picture {

/// The words over a candidate's panels. All are printable UTF-8.
struct Heading {
  std::string title;
  std::vector<std::string> numbers;  // each with its name and unit, to the digits of its error
  std::vector<std::string> origins;  // which data it is from
};

Heading heading_of(const Findings& findings, Count index);

}  // namespace pleat::picture
