#pragma once

#include "search/inputs/schedule.hpp"

namespace pleat {

// Series that are there already, each in a file or an array of its own.

struct RecordedSeries {
  std::vector<std::string> names;
  std::vector<std::optional<SeriesHeader>> headers;  // empty for those that are left out
  std::map<Count, std::string> failures;
  /// If it is set, samples are read through the header that it gives. Any thread may call it.
  std::function<SeriesHeader(Count series)> reopen;
};

/// Series that cannot be searched are logged and listed as failures. If that leaves none, the first
/// one's InputError is thrown.
Observation observe_series(RecordedSeries series, const ObserveOptions& how);

}  // namespace pleat
