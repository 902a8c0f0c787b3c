#pragma once

#include "formats/opened.hpp"

// Files that are searched as one series.
namespace pleat {

/// The format of joined light curves.
constexpr std::string_view kSectors = "sectors";

struct JoinedSeries {
  OpenedSeries whole;
  std::vector<Count> places;  // of its files among those named, rising; it has the first one's name
};

/// Joins light curves if all are of one source at different times, and event lists that recorded
/// one source at the same time. The other files are for the caller to open.
std::vector<JoinedSeries> join_series(const std::vector<std::string>& paths,
                                      const InputOptions& options);

}  // namespace pleat
