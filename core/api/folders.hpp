#pragma once

#include <variant>

#include "results/results_h5.hpp"
#include "run/merging.hpp"
#include "survey/shortlist/shortlist.hpp"

namespace pleat {

// Work on results that needs no back end. Any thread may call these.

/// Writes the usual folder.
void save_results(const StoredResults& results, const std::string& folder, bool overwrite);

struct Merged {
  Provenance provenance;
  std::variant<Findings, std::vector<ObservationRow>> outcome;  // of one observation, or of a list
};

Merged merge_shards(const std::vector<std::string>& folders, const MergeRequest& request);

}  // namespace pleat
