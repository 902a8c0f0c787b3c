// The compiled half of the Python package. It takes arrays through the buffer protocol, so that it
// is tied to no version of NumPy.
#include "api/folders.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "request.hpp"
#include "results/report/picture.hpp"
#include "tables.hpp"

namespace pleat::python {
namespace {

using WithoutGil = py::call_guard<py::gil_scoped_release>;

py::bytes picture_bytes(const StoredResults& results, Count index, const std::string& format) {
  if (index < 0 || index >= std::ssize(results.findings.candidates)) throw py::index_error();
  return candidate_picture(results.findings, index, {picture_format(format)});
}

py::dict observation_table(const std::vector<ObservationRow>& rows) {
  using Row = ObservationRow;
  return table_of(rows, [](const auto& add) {
    add_member<Row>(add, {"name"}, &Row::name);
    add(
        {"status"}, [](const Row& row) -> std::string { return status_name(row.status); },
        Derived());
    add_member<Row>(add, {"reason"}, &Row::reason);
    add_member<Row>(add, {"candidates"}, &Row::candidates);
    add_member<Row>(add, {"unflagged"}, &Row::unflagged);
  });
}

py::dict completeness_table(const completeness::Map& map) {
  return table_of(map.cells, [&](const auto& add) {
    std::size_t place = 0;
    for (const auto& column : columns_of(map, {})) {
      add(
          {column.first},
          [&](const completeness::MapPoint& cell) { return columns_of(map, cell)[place].second; },
          Derived());
      ++place;
    }
  });
}

/// For work whose outcome needs the GIL to be converted.
auto without_gil(const auto& work) {
  const py::gil_scoped_release released;
  return work();
}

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
      .def("picture", picture_bytes)
      .def("picture_parts", picture_parts)
      .def("save", save_results, WithoutGil());
  module.def("load", read_results, WithoutGil());
  module.def("seconds", [](const std::string& text) { return parse_time(text); });
  module.def(
      "shortlist",
      [](Texts results, std::string folder, bool overwrite, Texts marks,
         std::optional<double> beam_width, bool candyjar) {
        return make_shortlist({std::move(results), std::move(folder), overwrite, std::move(marks),
                               beam_width, default_threads(), candyjar});
      },
      WithoutGil());
  module.def(
      "merge",
      [](const Texts& shards, std::string folder, bool overwrite, Texts overrides) {
        merge_shards(shards,
                     {std::move(folder), overwrite, std::move(overrides), default_threads()});
      },
      WithoutGil());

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
      .def("stack", &Request::stack, WithoutGil())
      .def("search_list",
           [](const Request& request, Session& session) {
             return observation_table(without_gil([&] { return request.search_list(session); }));
           })
      .def("completeness",
           [](const Request& request, Session& session, std::optional<Count> rounds,
              std::optional<double> sefd) {
             return completeness_table(
                 without_gil([&] { return request.completeness(session, rounds, sefd); }));
           })
      .def("dedisperse",
           [](const Request& request, Session& session, bool whiten) {
             py::list all;
             for (Dedispersed& own :
                  without_gil([&] { return request.dedisperse(session, whiten); }))
               all.append(
                   py::make_tuple(numpy_array(std::exchange(own.samples, {})), own.tsamp, own.dm));
             return all;
           })
      .def("header",
           [](const Request& request) {
             return stored_table<results::InputRow>(
                 {{0, without_gil([&] { return request.header(); })}});
           })
      .def("periodograms", &Request::periodograms, WithoutGil());
}

}  // namespace
}  // namespace pleat::python

PYBIND11_MODULE(_native, module) {
  pleat::python::define_module(module);
}
