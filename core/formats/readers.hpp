#pragma once

#include "formats/opened.hpp"
#include "model/settings.hpp"

namespace pleat {

/// Whether it is a filterbank of any format. False for a file that cannot be read.
bool is_channelised(const std::string& path, const InputOptions& options);

// These recognise the format and read the header. They throw an InputError that names the file.
OpenedSeries open_series(const std::string& path, const InputOptions& options);
/// The consecutive parts of one observation, in any order. Gaps between them are missing data.
OpenedSpectra open_spectra(const std::vector<std::string>& paths, const InputOptions& options);

/// With the shortest period that is to be searched.
InputOptions suited_to(InputOptions options, const Settings& settings);

// For files whose samples are going to be read: warnings are logged, and bad data are refused.
SeriesHeader series_for_reading(OpenedSeries series);
SeriesHeader series_for_reading(const std::string& path, const InputOptions& options);
OpenedSpectra spectra_for_reading(const std::vector<std::string>& paths,
                                  const InputOptions& options);

}  // namespace pleat
