#include "search/inputs/inputs.hpp"

#include <filesystem>
#include <set>

#include "base/log.hpp"
#include "formats/joining.hpp"
#include "formats/readers.hpp"
#include "search/inputs/series_inputs.hpp"
#include "search/inputs/spectra_inputs.hpp"

namespace pleat {
namespace {

Observation observe_inputs(const InputFiles& files, const ObserveOptions& how) {
  if (files.paths.empty()) throw InputError("no file was named, so there is nothing to search");
  RecordedSeries found{.names = files.paths};
  found.headers.resize(files.paths.size());
  const InputOptions options = suited_to(files.options, how.settings);
  std::set<std::filesystem::path> data_files;
  std::vector<bool> is_joined(files.paths.size());
  for (JoinedSeries& joined : join_series(files.paths, options)) {
    found.headers[joined.places.front()] = series_for_reading(std::move(joined.whole));
    for (const Count place : joined.places) {
      is_joined[place] = true;
      data_files.insert(std::filesystem::weakly_canonical(files.paths[place]));
    }
  }
  bool any_channelised = false;
  for (Count series = 0; series < std::ssize(files.paths); ++series) {
    if (is_joined[series]) continue;
    const std::string& path = files.paths[series];
    if (is_channelised(path, files.options)) {
      any_channelised = true;
      found.failures[series] = path + ": is channelised, so search it apart from series";
      continue;
    }
    try {
      SeriesHeader header = series_for_reading(path, options);
      const std::string& data = header.data_path.empty() ? header.path : header.data_path;
      if (data_files.insert(std::filesystem::weakly_canonical(data)).second) {
        found.headers[series] = std::move(header);
      } else {
        log::info("{} names a series that is already listed", header.path);
      }
    } catch (const InputError& error) {
      found.failures[series] = error.what();
    }
  }
  if (!any_channelised || !data_files.empty()) return observe_series(std::move(found), how);
  OpenedSpectra opened = spectra_for_reading(files.paths, files.options);
  return observe_spectra(std::move(opened.source), how, std::move(opened.files));
}

Observation observe_inputs(const std::vector<SeriesHeader>& headers, const ObserveOptions& how) {
  RecordedSeries series{.headers = {headers.begin(), headers.end()}};
  for (const SeriesHeader& header : headers) series.names.push_back(header.path);
  return observe_series(std::move(series), how);
}

Observation observe_inputs(const std::shared_ptr<const SpectrumSource>& spectra,
                           const ObserveOptions& how) {
  return observe_spectra(spectra, how);
}

}  // namespace

Observation observe(const Inputs& inputs, const ObserveOptions& how, Timeline* timeline) {
  const ScopedSpan span(timeline, "read headers");
  return std::visit([&](const auto& kind) { return observe_inputs(kind, how); }, inputs);
}

}  // namespace pleat
