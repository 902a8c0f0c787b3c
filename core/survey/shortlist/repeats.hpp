#pragma once

#include "base/maths/groups.hpp"
#include "survey/shortlist/finding.hpp"

namespace pleat::shortlist {

/// Searches that are not independent.
struct Repeats {
  Groups samples;  // of one recording: searched again, copied, cut or dedispersed otherwise
  /// Also those whose headers do not tell them apart though their samples differ. They are either
  /// beams that lack their own positions, or one beam that was cleaned in two ways.
  Groups exposures;
};

/// `headers` has one of each search's.
Repeats find_repeats(std::span<const ResultsFile> searches, std::span<const SeriesHeader> headers);

}  // namespace pleat::shortlist
