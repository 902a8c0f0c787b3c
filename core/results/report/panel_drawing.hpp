#pragma once

#include "results/report/canvas.hpp"
#include "results/report/panels.hpp"

namespace pleat::picture {

/// With its ticks, labels and key, all within `room`. `letter` names it, unless it is empty.
void draw_panel(Canvas& canvas, const Panel& panel, const Box& room, const std::string& letter);

}  // namespace pleat::picture
