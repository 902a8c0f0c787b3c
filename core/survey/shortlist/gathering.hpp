#pragma once

#include <deque>

#include "survey/shortlist/finding.hpp"

namespace pleat::shortlist {

/// One recording, however often it was searched.
struct Beam {
  Member member;
  double width = 0;    // degrees; 0 if it is not known
  Count exposure = 0;  // the same for beams that may share their noise
};

/// A candidate of one search, which is no harmonic or echo.
struct Sighting {
  Count beam = 0;
  Count search = 0;
  Count rank = 0;  // there
  Candidate candidate;
  SeriesHeader header;
};

struct BurstSighting {
  Count beam = 0;
  Count search = 0;
  Count rank = 0;  // there
  Burst burst;
  std::shared_ptr<const SeriesHeader> header;
};

struct Gathered {
  std::vector<ResultsFile> searches;
  std::vector<Beam> beams;
  std::deque<Sighting> sightings;
  std::optional<BurstSearch> burst_search;  // the first that there was
  std::deque<BurstSighting> bursts;
  std::vector<SkippedInput> skipped;
};

/// The observations that saw something, which are best first.
std::string seen_in_text(std::span<const std::string_view> names);

/// From what find_results() gives. What cannot be read is skipped with a warning, unless that
/// leaves nothing. `output` is the folder that the list will be written to.
Gathered gather(const std::vector<std::string>& paths, const std::string& output, int threads);

}  // namespace pleat::shortlist
