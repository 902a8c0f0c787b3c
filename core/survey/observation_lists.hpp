#pragma once

#include "run/merging.hpp"
#include "run/stored_search.hpp"

// A list of observations. Each has a folder of its own, observations.csv sums them up, and their
// short list lies beside that.
namespace pleat {

/// A shard takes whole observations, and refines them. One that is bad is skipped.
std::vector<ObservationRow> search_list(const std::string& folder, const std::string& list_path,
                                        const StoredSearch& request, Engine& engine);

/// Copies each observation's results from the shard that searched it.
std::vector<ObservationRow> merge_lists(const std::vector<SavedWork>& shards,
                                        const MergeRequest& request);

}  // namespace pleat
