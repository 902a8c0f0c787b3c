#pragma once

#include "results/result_files.hpp"
#include "results/results_h5.hpp"
#include "survey/shortlist/candyjar.hpp"
#include "survey/shortlist/reviews.hpp"

namespace pleat {

struct ShortlistRequest {
  std::vector<std::string> results;  // each a results.h5, or a folder that has some at any depth
  std::string folder;                // to write
  bool overwrite = false;
  std::vector<std::string> marks;    // files
  std::optional<double> beam_width;  // degrees
  int threads = 1;
  bool candyjar = false;  // its files are written too
};

struct Shortlist {
  StoredResults results;
  std::string zap_list;
  Count lost_marks = 0;
  shortlist::BeamLayout layout;
};

/// Joins the candidates of many searches into one list. `reviews` stand for the request's marks.
Shortlist join_results(const ShortlistRequest& request, std::span<const shortlist::Review> reviews);
/// `files` have the names of result_files(), and the caller holds their folder's lock.
void publish_shortlist(const Shortlist& list, FileSet& files);

/// Does both.
StoredResults make_shortlist(const ShortlistRequest& request);

}  // namespace pleat
