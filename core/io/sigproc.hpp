#pragma once

#include "io/input_file.hpp"
#include "io/series_file.hpp"

namespace pleat {

bool is_sigproc(const InputFile& file);

/// `stated_type` settles the sign of 8- and 16-bit samples.
OpenedSeries open_sigproc(const std::string& path, std::optional<SampleType> stated_type);

/// The header of a .tim of 32-bit samples.
std::string sigproc_header(const SeriesHeader& header);

}  // namespace pleat
