#pragma once

#include <span>

#include "candidates/refine/harmonics.hpp"

// A standard is the template that arrival times are measured with: values evenly over one turn.
namespace pleat::refine {

/// In turns after the first value. A parabola gives it, but a flat top has it in the middle.
double peak_of(std::span<const double> standard);

std::vector<double> from_0_to_1(std::vector<double> standard);

/// The first `count`, with the peak at phase 0. Those that it is too coarse to have are 0.
Harmonics harmonics_of(std::span<const double> standard, Count count);

}  // namespace pleat::refine
