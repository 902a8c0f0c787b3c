#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/errors.hpp"
#include "base/time_units.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/opened.hpp"
#include "formats/series/samples.hpp"

namespace pleat::python {

namespace py = pybind11;

inline SampleType sample_type_named(const std::string& name) {
  for (int type = 0; type <= static_cast<int>(SampleType::float64); ++type) {
    if (sample_type_name(static_cast<SampleType>(type)) == name)
      return static_cast<SampleType>(type);
  }
  throw InputError("the dtype {} is not one of int8, uint8, int16, uint16, float32, float64", name);
}

/// From two sexagesimal texts, or two numbers of degrees.
inline Position position_given(const py::handle& pair) {
  const auto [ra, dec] = pair.cast<std::pair<py::object, py::object>>();
  const std::optional<Position> position =
      py::isinstance<py::str>(ra) ? parse_position(ra.cast<std::string>(), dec.cast<std::string>())
                                  : checked_position(ra.cast<double>(), dec.cast<double>());
  if (!position) {
    throw InputError(
        R"(the position is not (RA, Dec), as in ("18:30:40.8", "-06:45:17") or (277.67, -6.755))");
  }
  return *position;
}

/// From what _reading.py has checked.
inline InputOptions input_options(const py::dict& given) {
  const auto bounds = [](const py::handle& pair) {
    const auto [min, max] = pair.cast<std::pair<double, double>>();
    return Bounds<double>{min, max};
  };
  InputOptions options;
  for (const auto& [key, value] : given) {
    const auto name = key.cast<std::string>();
    if (name == "format") options.raw = value.cast<std::string>() == "raw";
    if (name == "dtype") options.type = sample_type_named(value.cast<std::string>());
    if (name == "tsamp") options.tsamp = value.cast<double>();
    if (name == "column") options.column = value.cast<std::string>();
    if (name == "dataset") options.dataset = value.cast<std::string>();
    if (name == "energy") options.energy = bounds(value);
    if (name == "weights") options.weights = value.cast<std::string>();
    if (name == "time") options.time = bounds(value);
    if (name == "position") options.position = position_given(value);
    if (name == "ifs") options.ifs = value.cast<Count>();
    if (name == "invert") options.invert = value.cast<bool>();
    if (name == "time_unit") {
      const auto unit = value.cast<std::string>();
      options.time_unit = seconds_in(unit);
      if (!options.time_unit)
        throw InputError("the time_unit '{}' is no unit of time, such as ms, s or day", unit);
    }
  }
  return options;
}

}  // namespace pleat::python
