#pragma once

#include "io/series_file.hpp"
#include "model/errors.hpp"
#include "model/findings.hpp"
#include "plan/backend.hpp"

namespace pleat {

struct SearchJob {
  std::vector<std::string> files;
  InputOptions input;
  Settings settings;
  int threads = 1;  // that read files
  Timeline* timeline = nullptr;
  /// Told of the share of the whole job that is done, from 0 to 1. Calls never overlap.
  std::function<void(double)> progress;
  /// When set, it is given every range's periodogram, with the series and the range it is of.
  std::function<void(Count, Count, const PeriodogramAxes&, const Periodogram&)> periodogram;
};

/// Searches the files of one observation. Files that cannot be searched are reported and skipped;
/// if that leaves none, the first one's InputError is thrown.
Findings search_files(const SearchJob& job, Backend& backend);

/// Opens a file whose samples are going to be read, and logs its warnings.
SeriesHeader open_for_reading(const std::string& path, const InputOptions& options);

/// make_plan for one file, which an InputError then names. Logs the plan's warnings.
Plan plan_for(const SeriesHeader& header, const Settings& settings);

SearchedRange describe_range(const Plan& plan, Count range);

/// Why a series whose result is flat cannot be searched.
std::string flat_message(const std::string& path, const Plan& plan);

/// Runs `work`, and puts the file's name before the message of any InputError.
template <typename Work>
auto naming_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError("{}: {}", path, error.what());
  }
}

}  // namespace pleat
