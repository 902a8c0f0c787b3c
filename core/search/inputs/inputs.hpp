#pragma once

#include <variant>

#include "base/timeline.hpp"
#include "formats/opened.hpp"
#include "search/inputs/schedule.hpp"

namespace pleat {

/// One observation's series, or the parts of its filterbank.
struct InputFiles {
  std::vector<std::string> paths;
  InputOptions options;
};

/// Files, or else data that are already open or in memory.
using Inputs =
    std::variant<InputFiles, std::vector<SeriesHeader>, std::shared_ptr<const SpectrumSource>>;

/// Reads the headers, and schedules the work. Series that cannot be searched are
/// logged and listed as failures; if that leaves none, the first one's InputError is thrown.
/// Channelised files are the parts of one whole, so all must be sound.
Observation observe(const Inputs& inputs, const ObserveOptions& how, Timeline* timeline = nullptr);

}  // namespace pleat
