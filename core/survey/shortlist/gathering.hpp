#pragma once

#include <deque>

#include "model/findings.hpp"

namespace pleat::shortlist {

/// One search's results.
struct Beam {
  Member member;
  std::string path;  // of its results.h5
  std::string telescope;
  double frequency = 0;  // MHz, in the middle of its band; 0 if it is not known
};

/// A candidate of one of them, which is no harmonic or echo.
struct Sighting {
  Count beam = 0;
  Count rank = 0;  // there
  Candidate candidate;
  SeriesHeader header;
};

struct Gathered {
  std::vector<Beam> beams;
  std::deque<Sighting> sightings;
  std::vector<SkippedInput> skipped;
};

/// Each of `paths` is a results.h5, its folder, or a folder of such folders. What cannot be read is
/// skipped with a warning, unless that leaves nothing.
Gathered gather(const std::vector<std::string>& paths, int threads);

}  // namespace pleat::shortlist
