// The compiled half of the Python package. It takes arrays through the buffer protocol, so that it
// is tied to no version of NumPy. Text is in the file system's encoding, which keeps any path
// whole.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <atomic>

#include "api/folders.hpp"
#include "api/session.hpp"
#include "base/log.hpp"
#include "formats/in_memory.hpp"
#include "model/burst_columns.hpp"
#include "results/results_tables.hpp"

namespace pleat {
namespace {

namespace py = pybind11;
using Texts = std::vector<std::string>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

py::object decoded(const std::string& text) {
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

py::dict peak_table(const StoredResults& results) {
  return table_of(results.findings.peaks,
                  [&](const auto& add) { list_peak_columns(add, results.findings); });
}

py::dict candidate_table(const StoredResults& results) {
  return table_of(results.findings.candidates,
                  [&](const auto& add) { list_candidate_columns(add, results.findings); });
}

/// With the columns that results.h5 has.
template <typename Row>
py::dict stored_table(const std::vector<Row>& rows) {
  return table_of(rows,
                  [](const auto& add) { results::list_columns(add, std::type_identity<Row>()); });
}

py::object flag_map_arrays(const StoredResults& results) {
  const std::optional<FlagMap>& map = results.findings.flag_map;
  if (!map) return py::none();
  py::dict arrays;
  arrays["flagged"] =
      numpy_array(map->cells).attr("astype")("bool").attr("reshape")(-1, map->channels());
  arrays["frequencies"] = numpy_array(map->frequencies);
  arrays["block_length"] = map->block_length;
  return arrays;
}

py::dict fold_arrays(const StoredResults& results) {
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

py::dict burst_table(const StoredResults& results) {
  return table_of(results.findings.bursts,
                  [&](const auto& add) { list_burst_columns(add, results.findings); });
}

py::dict view_arrays(const StoredResults& results) {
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

py::dict skipped_inputs(const StoredResults& results) {
  py::dict skipped;
  for (const SkippedInput& input : results.findings.skipped) {
    skipped[decoded(input.path)] = decoded(input.reason);
  }
  return skipped;
}

/// The data and settings of one call. It holds the arrays' buffers, so they cannot move or go.
class Request {
 public:
  Request(Texts configs, Texts overrides)
      : configure_(with_configs(std::move(configs), std::move(overrides))) {}

  void set_files(Texts files, std::optional<double> tsamp) {
    inputs_ = InputFiles{std::move(files), {.tsamp = tsamp}};
  }

  void set_output(std::string folder, bool resume, bool overwrite) {
    destination_ = {std::move(folder), resume      ? EarlierWork::resume
                                       : overwrite ? EarlierWork::replace
                                                   : EarlierWork::refuse};
  }

  /// Of native floats or doubles, in one dimension.
  void add_series(const std::string& name, const py::buffer& samples, double tsamp,
                  std::optional<double> dm) {
    const py::buffer_info& held = buffers_.emplace_back(samples.request());
    std::get<std::vector<SeriesHeader>>(inputs_).push_back(series_in_memory(
        name, {held.ptr, held.size, held.strides.at(0), held.itemsize == 8}, tsamp, dm));
  }
  /// Of bytes or native floats, contiguous.
  void set_spectra(const std::string& name, const py::buffer& values, double tsamp,
                   std::vector<double> frequencies) {
    const py::buffer_info& held = buffers_.emplace_back(values.request());
    const std::span bytes(static_cast<const std::byte*>(held.ptr), held.size * held.itemsize);
    inputs_ =
        spectra_in_memory(name, bytes, held.itemsize == 1 ? Encoding::bytes : Encoding::floats,
                          tsamp, std::move(frequencies));
  }
  void stop() { stop_ = true; }

  StoredResults search(Session& session) const {
    return session.search(inputs_, session.configure(configure_, destination_), destination_,
                          watchers());
  }

  StoredResults fold(Session& session, double period) const {
    return session.fold(inputs_, session.configure(configure_).settings, {period});
  }

  std::vector<RangePeriodogram> periodograms(Session& session) const {
    return session.periodograms(inputs_, session.configure(configure_), watchers());
  }

 private:
  [[nodiscard]] Watchers watchers() const {
    return {.progress = [this](double /*done*/) {
      if (stop_) throw RunError("the search was stopped");
    }};
  }

  Configure configure_;
  std::vector<py::buffer_info> buffers_;
  Inputs inputs_ = std::vector<SeriesHeader>();
  std::optional<Destination> destination_;
  std::atomic<bool> stop_ = false;
};

void log_to_python(log::Level level, const std::string& message) {
  const py::gil_scoped_acquire gil;
  const char* method = level == log::Level::info      ? "info"
                       : level == log::Level::warning ? "warning"
                                                      : "error";
  try {
    py::module_::import("logging").attr("getLogger")("pleat").attr(method)("%s", decoded(message));
  } catch (py::error_already_set& error) {
    error.discard_as_unraisable("pleat's log");
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature
void translate_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(PyExc_ValueError, decoded(error.what()).ptr());
  } catch (const RunError& error) {
    PyErr_SetObject(PyExc_RuntimeError, decoded(error.what()).ptr());
  }
}

void define_module(py::module_& module) {
  log::divert(log_to_python);
  py::register_local_exception_translator(translate_error);
  module.attr("version") = program_version();

  py::class_<Session>(module, "Session")
      .def(py::init([](const std::string& backend, const std::string& device, int threads) {
        const py::gil_scoped_release released;
        return std::make_unique<Session>(BackendRequest{backend, device, threads, true});
      }))
      .def("backend", [](const Session& session) { return session.backend().name(); })
      .def("device", [](const Session& session) { return decoded(session.device_names()); });

  py::class_<StoredResults>(module, "Results")
      .def("candidates", candidate_table)
      .def("peaks", peak_table)
      .def("folds", fold_arrays)
      .def("bursts", burst_table)
      .def("burst_views", view_arrays)
      .def("conditions",
           [](const StoredResults& all) { return stored_table(all.findings.conditions); })
      .def("noise",
           [](const StoredResults& all) { return stored_table(all.findings.overview.noise); })
      .def("lines", [](const StoredResults& all) { return stored_table(all.findings.lines); })
      .def("found_lines",
           [](const StoredResults& all) { return stored_table(all.findings.found_lines); })
      .def("flag_map", flag_map_arrays)
      .def("suppressed_modes",
           [](const StoredResults& all) { return all.findings.suppressed_modes; })
      .def("skipped", skipped_inputs)
      .def("settings", [](const StoredResults& all) { return decoded(all.provenance.settings); })
      .def("save", save_results, WithoutGil());
  module.def("load", read_results, WithoutGil());

  py::class_<RangePeriodogram>(module, "RangePeriodogram")
      .def("periods", [](const RangePeriodogram& part) { return numpy_array(part.periods); })
      .def("bins", [](const RangePeriodogram& part) { return numpy_array(part.bins); })
      .def("widths", [](const RangePeriodogram& part) { return numpy_array(part.widths); })
      .def("snr", [](const RangePeriodogram& part) { return numpy_array(part.snr); });

  py::class_<Request>(module, "Request")
      .def(py::init<Texts, Texts>())
      .def("set_files", &Request::set_files)
      .def("set_output", &Request::set_output)
      .def("add_series", &Request::add_series)
      .def("set_spectra", &Request::set_spectra)
      .def("stop", &Request::stop)
      .def("search", &Request::search, WithoutGil())
      .def("fold", &Request::fold, WithoutGil())
      .def("periodograms", &Request::periodograms, WithoutGil());
}

}  // namespace
}  // namespace pleat

PYBIND11_MODULE(_native, module) {
  pleat::define_module(module);
}
