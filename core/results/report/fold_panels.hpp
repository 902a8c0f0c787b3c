#pragma once

#include "results/report/panels.hpp"

// Panels against phase. They show two turns, so that no pulse is cut in half, and join bins and
// rows until a faint pulse stands out. The fold must have a profile.
namespace pleat::picture {

Panel profile_panel(const Refinement& refined);

/// `plane` has a row between each two of `edges`. The axis gives only its label and its kind: rows
/// that are counted are not joined.
Panel plane_panel(const Refinement& refined, std::span<const float> plane, Axis axis,
                  std::span<const double> edges);

}  // namespace pleat::picture
