#pragma once

#include "results/results_h5.hpp"

namespace pleat {

struct ShortlistRequest {
  std::vector<std::string> results;  // each a results.h5, its folder, or a folder of those
  std::string folder;                // to write
  bool overwrite = false;
  std::vector<std::string> marks;    // files
  std::optional<double> beam_width;  // degrees
  int threads = 1;
};

/// Joins the candidates of many searches into one list, and writes it.
StoredResults make_shortlist(const ShortlistRequest& request);

}  // namespace pleat
