#pragma once

#include "base/files/file_set.hpp"
#include "model/findings.hpp"

namespace pleat::shortlist {

/// How a short list's members lie on the sky.
struct BeamLayout {
  std::vector<Count> pointings;  // by member
  std::vector<double> widths;    // likewise; degrees, at half power
  std::vector<Count> beams;      // by row: the member that saw it best
};

/// What the viewer CandyJar opens: a table of the rows that have a fold, a picture of each, and a
/// metafile with the beams of each of their pointings. `files` have the names of result_files().
void add_candyjar(const Findings& findings, const BeamLayout& layout, int threads, FileSet& files);

}  // namespace pleat::shortlist
