#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "model/burst_columns.hpp"
#include "results/report/heading.hpp"
#include "results/report/panels.hpp"
#include "results/results_h5.hpp"
#include "results/results_tables.hpp"

// Results as dictionaries of NumPy arrays. Text is in the file system's encoding, which keeps any
// path whole.
namespace pleat::python {

namespace py = pybind11;

inline py::object decoded(const std::string& text) {
  PyObject* result = PyUnicode_DecodeFSDefaultAndSize(text.data(), std::ssize(text));
  if (result == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

template <typename T>
py::object numpy_array(const std::vector<T>& values) {
  const py::module_ numpy = py::module_::import("numpy");
  if constexpr (std::is_same_v<T, std::string>) {
    py::list texts;
    for (const std::string& value : values) texts.append(decoded(value));
    return numpy.attr("array")(texts, "U");
  } else {
    const py::bytearray bytes(reinterpret_cast<const char*>(values.data()),
                              values.size() * sizeof(T));
    return numpy.attr("frombuffer")(bytes, py::format_descriptor<T>::format());
  }
}

/// Takes the columns that `list` gives, in their order.
template <typename Row>
py::dict table_of(const std::vector<Row>& rows, const auto& list) {
  py::dict table;
  list([&](const Column& column, const auto& get, const auto& /*set*/) {
    if (column.is(Column::kStoredOnly)) return;
    using Stored = decltype(get(rows.front()));
    std::vector<std::conditional_t<std::is_same_v<Stored, float>, double, Stored>> values(
        rows.size());
    std::ranges::transform(rows, values.begin(), get);
    table[column.name] = numpy_array(values);
  });
  return table;
}

inline py::dict peak_table(const StoredResults& results) {
  return table_of(results.findings.peaks,
                  [&](const auto& add) { list_peak_columns(add, results.findings); });
}

inline py::dict candidate_table(const StoredResults& results) {
  return table_of(results.findings.candidates,
                  [&](const auto& add) { list_candidate_columns(add, results.findings); });
}

/// With the columns that results.h5 has.
template <typename Row>
py::dict stored_table(const std::vector<Row>& rows) {
  return table_of(rows,
                  [](const auto& add) { results::list_columns(add, std::type_identity<Row>()); });
}

inline py::object flag_map_arrays(const StoredResults& results) {
  const std::optional<FlagMap>& map = results.findings.flag_map;
  if (!map) return py::none();
  py::dict arrays;
  arrays["flagged"] =
      numpy_array(map->cells).attr("astype")("bool").attr("reshape")(-1, map->channels());
  arrays["frequencies"] = numpy_array(map->frequencies);
  arrays["block_length"] = map->block_length;
  return arrays;
}

inline py::dict fold_arrays(const StoredResults& results) {
  py::dict folds;
  Count rank = 0;
  for (const Candidate& candidate : results.findings.candidates) {
    ++rank;
    if (!candidate.refined) continue;
    const Refinement& refined = *candidate.refined;
    py::dict arrays;
    for (const FoldArray& array : kFoldArrays) {
      if ((refined.*array.values).empty()) continue;
      const py::object flat = numpy_array(refined.*array.values);
      arrays[array.name] = array.columns != nullptr
                               ? flat.attr("reshape")(-1, (refined.*array.columns).size())
                               : flat;
    }
    folds[py::int_(rank)] = arrays;
  }
  return folds;
}

inline py::dict burst_table(const StoredResults& results) {
  return table_of(results.findings.bursts,
                  [&](const auto& add) { list_burst_columns(add, results.findings); });
}

inline py::dict view_arrays(const StoredResults& results) {
  py::dict views;
  Count rank = 0;
  for (const Burst& burst : results.findings.bursts) {
    ++rank;
    py::dict arrays;
    for (const ViewArray& array : kViewArrays) {
      if ((burst.view.*array.values).empty()) continue;
      const py::object flat = numpy_array(burst.view.*array.values);
      arrays[array.name] = array.rows > 1 ? flat.attr("reshape")(array.rows, -1) : flat;
    }
    if (arrays.empty()) continue;
    arrays["view_step"] = burst.view_step;
    arrays["view_dm_step"] = burst.view_dm_step;
    views[py::int_(rank)] = arrays;
  }
  return views;
}

inline py::dict skipped_inputs(const StoredResults& results) {
  py::dict skipped;
  for (const SkippedInput& input : results.findings.skipped) {
    skipped[decoded(input.path)] = decoded(input.reason);
  }
  return skipped;
}

inline py::dict panel_arrays(const picture::Panel& panel) {
  using namespace py::literals;
  const auto axis = [](const picture::Axis& own) {
    return py::make_tuple(own.label, own.min, own.max, own.counts);
  };
  constexpr const char* kStyles[] = {"measured", "fitted", "expected", "dots"};
  py::list curves;
  for (const picture::Curve& own : panel.curves) {
    curves.append(
        py::make_tuple(kStyles[own.style], own.name, numpy_array(own.xs), numpy_array(own.ys)));
  }
  py::dict arrays("x"_a = axis(panel.x), "y"_a = axis(panel.y), "curves"_a = curves);
  if (const auto& map = panel.map) {
    arrays["map"] = py::make_tuple(numpy_array(map->x_edges), numpy_array(map->y_edges),
                                   numpy_array(map->values), map->white, map->black);
  }
  return arrays;
}

/// What a candidate's picture shows: its title, its numbers and its panels.
inline py::tuple picture_parts(const StoredResults& results, Count index) {
  const Findings& findings = results.findings;
  py::list panels;
  for (const picture::Panel& panel : picture::panels_of(findings, findings.candidates.at(index)))
    panels.append(panel_arrays(panel));
  const picture::Heading heading = picture::heading_of(findings, index);
  return py::make_tuple(heading.title, heading.numbers, panels);
}

}  // namespace pleat::python
