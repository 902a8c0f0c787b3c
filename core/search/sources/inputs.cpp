#include "search/sources/inputs.hpp"

#include <filesystem>
#include <set>

#include "base/log.hpp"
#include "formats/joining.hpp"
#include "formats/readers.hpp"
#include "search/sources/dedispersed_series.hpp"
#include "search/sources/recorded_series.hpp"

namespace pleat {
namespace {

Observation observe_inputs(const InputFiles& files, const Intent& intent) {
  if (files.paths.empty()) throw InputError("no file was named, so there is nothing to search");
  RecordedSeries found{.names = files.paths};
  found.headers.resize(files.paths.size());
  const InputOptions options = suited_to(files.options, intent.settings);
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
  if (!any_channelised || !data_files.empty()) return observe_series(std::move(found), intent);
  OpenedSpectra opened = spectra_for_reading(files.paths, files.options);
  return observe_spectra(std::move(opened.source), intent, std::move(opened.files));
}

Observation observe_inputs(const std::vector<SeriesHeader>& headers, const Intent& intent) {
  RecordedSeries series{.headers = {headers.begin(), headers.end()}};
  for (const SeriesHeader& header : headers) series.names.push_back(header.path);
  return observe_series(std::move(series), intent);
}

Observation observe_inputs(const std::shared_ptr<const SpectrumSource>& spectra,
                           const Intent& intent) {
  return observe_spectra(spectra, intent);
}

}  // namespace

Observation observe(const Inputs& inputs, const Intent& intent, Timeline* timeline) {
  const ScopedSpan span(timeline, "read headers");
  return std::visit([&](const auto& kind) { return observe_inputs(kind, intent); }, inputs);
}

}  // namespace pleat
