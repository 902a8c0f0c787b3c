#pragma once

#include "model/findings.hpp"

namespace pleat::shortlist {

struct ResultsFile {
  std::string name;  // that of its folder, or its path where two folders have one name
  std::string path;
};

struct FoundResults {
  std::vector<ResultsFile> files;
  std::vector<SkippedInput> unfinished;  // searches that have not left all their results
};

/// Each of `paths` is a results.h5, or a folder that has some at any depth.
FoundResults find_results(const std::vector<std::string>& paths);

}  // namespace pleat::shortlist
