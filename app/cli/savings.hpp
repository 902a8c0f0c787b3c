#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace pleat::app {

/// A way to make a search shorter.
struct Saving {
  std::string flags;  // to add, or to give in place of the same ones
  std::string cost;   // to the results
  double seconds = 0;
  double share = 0;  // of the time that is saved
};

/// Plans the search with other options, and returns its seconds. It may throw an InputError.
using Replan = std::function<double(const Options&)>;

/// The greatest first. There are none for a short search.
std::vector<Saving> find_savings(const Options& options, const Observation& observation,
                                 const Estimate& estimate, const Replan& replan);

}  // namespace pleat::app
