#pragma once

#include <optional>

#include "model/findings.hpp"
#include "results/report/axis.hpp"

// What is plotted of a candidate, in the units of the axes. Python's figures are made of these too.
namespace pleat::picture {

struct Curve {
  enum Style { measured, fitted, expected, dots };

  Style style = measured;
  std::string name;  // in the key, which only a panel of several has
  std::vector<double> xs;
  std::vector<double> ys;
};

/// Of S/N.
struct HeatMap {
  std::vector<double> x_edges;
  std::vector<double> y_edges;
  std::vector<double> values;  // row by row from the bottom, with NaN where there are no data
  double white = 0;
  double black = 1;
};

struct Panel {
  Axis x;
  Axis y;
  std::vector<Curve> curves;  // the last lies on top
  std::optional<HeatMap> map;
};

/// Only those that it has data for, so there may be none.
std::vector<Panel> panels_of(const Findings& findings, const Candidate& candidate);

}  // namespace pleat::picture
