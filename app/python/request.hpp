#pragma once

#include <atomic>

#include "api/session.hpp"
#include "formats/in_memory.hpp"
#include "formats/readers.hpp"
#include "input_options.hpp"

namespace pleat::python {

using Texts = std::vector<std::string>;

struct Dedispersed {
  std::vector<float> samples;
  double tsamp = 0;  // seconds
  double dm = 0;
};

/// The data and settings of one call. It holds the arrays' buffers, so they cannot move or go.
class Request {
 public:
  Request(Texts configs, Texts overrides)
      : configure_(with_configs(std::move(configs), std::move(overrides))) {}

  void set_files(Texts files, const py::dict& options) {
    inputs_ = InputFiles{std::move(files), input_options(options)};
  }

  void set_output(std::string folder, bool resume, bool overwrite, std::string shard) {
    destination_ = {std::move(folder),
                    resume      ? EarlierWork::resume
                    : overwrite ? EarlierWork::replace
                                : EarlierWork::refuse,
                    std::move(shard)};
  }

  /// Of native floats or doubles, in one dimension.
  void add_series(const std::string& name, const py::buffer& samples, double tsamp,
                  std::optional<double> dm, bool invert) {
    const py::buffer_info& held = buffers_.emplace_back(samples.request());
    SeriesHeader header = series_in_memory(
        name, {held.ptr, held.size, held.strides.at(0), held.itemsize == 8}, tsamp, dm);
    header.inverted = invert;
    std::get<std::vector<SeriesHeader>>(inputs_).push_back(std::move(header));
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

  StoredResults fold(Session& session, std::optional<double> period, bool is_fixed, Count toas,
                     std::string template_file) const {
    return session.fold(inputs_, session.configure(configure_).settings,
                        {period, is_fixed, toas, std::move(template_file)}, destination_);
  }

  /// Its one file is the list.
  std::vector<ObservationRow> search_list(Session& session) const {
    return session.search_list(files().paths.at(0), files().options,
                               session.configure(configure_, destination_), destination_.value(),
                               watchers());
  }

  /// Its files are those of all the epochs, each of which has so many.
  StoredResults stack(Session& session, const std::vector<Count>& sizes) const {
    std::vector<InputFiles> epochs;
    auto first = files().paths.begin();
    for (const Count size : sizes) {
      epochs.push_back({{first, first + size}, files().options});
      first += size;
    }
    return session.stack(epochs, session.configure(configure_, destination_), destination_.value(),
                         watchers());
  }

  completeness::Map completeness(Session& session, std::optional<Count> rounds,
                                 std::optional<double> sefd) const {
    return session.measure_completeness(inputs_, session.configure(configure_),
                                        destination_.value(), watchers(), rounds, sefd);
  }

  std::vector<Dedispersed> dedisperse(Session& session, bool whiten) const {
    Inputs inputs = inputs_;
    auto* own = std::get_if<InputFiles>(&inputs);
    if (own != nullptr ? own->paths.empty() || !is_channelised(own->paths[0], own->options)
                       : std::holds_alternative<std::vector<SeriesHeader>>(inputs))
      throw InputError("only a filterbank's files, or Spectra, can be dedispersed");
    if (own != nullptr) own->options.arrangement = Arrangement::grid;
    Observation observation =
        observe(inputs, {session.configure(configure_).settings, Purpose::series_only});
    observation.whitens_outputs = whiten;
    std::vector<Dedispersed> all(observation.inputs.size());
    session.make_series(observation,
                        [&](const RangeGroup& group, Count series, std::span<const float> samples) {
                          watchers().progress(0);
                          all[series] = {{samples.begin(), samples.end()},
                                         group.shape.tsamp,
                                         observation.inputs[series].value().dm.value()};
                        });
    return all;
  }

  [[nodiscard]] SeriesHeader header() const {
    const auto& [paths, options] = files();
    if (is_channelised(paths.at(0), options))
      return spectra_for_reading(paths, options).source->header().observation;
    if (paths.size() > 1)
      throw InputError("{}: is a series; info takes one of those, or the parts of one filterbank",
                       paths[0]);
    return series_for_reading(paths[0], suited_to(options, {}));
  }

  std::vector<RangePeriodogram> periodograms(Session& session) const {
    return session.periodograms(inputs_, session.configure(configure_), watchers());
  }

 private:
  [[nodiscard]] const InputFiles& files() const { return std::get<InputFiles>(inputs_); }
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

}  // namespace pleat::python
