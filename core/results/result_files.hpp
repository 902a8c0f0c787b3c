#pragma once

#include <array>

#include "base/files/file_set.hpp"

// The names in a results folder.
namespace pleat {

/// A folder that has this is complete.
constexpr std::string_view kCandidatesFile = "candidates.csv";
constexpr std::string_view kBurstsFile = "bursts.csv";
constexpr std::string_view kJournalFile = "search.journal";
/// A journal whose trials had to be searched again. Nothing reads or removes it.
constexpr std::string_view kEarlierJournalFile = "earlier.journal";
/// Of an unfinished stack.
constexpr std::string_view kStackSumsFile = "stack.sums";
/// Of a list of observations.
constexpr std::string_view kSummaryFile = "observations.csv";
constexpr std::string_view kCandyJarTable = "candyjar/candidates.csv";

/// Each is also the name of its folder.
constexpr std::array<std::string_view, 3> kPictureFormats{"png", "pdf", "svg"};

/// By rank.
inline NumberedFiles par_files() {
  return {"par", "cand", ".par"};
}
inline NumberedFiles archive_files() {
  return {"archives", "cand", ".ar"};
}
inline NumberedFiles picture_files(std::string_view format) {
  return {std::string(format), "cand", "." + std::string(format)};
}
inline NumberedFiles candyjar_pictures() {
  return {"candyjar", "cand", ".png"};
}
/// By pointing.
inline NumberedFiles candyjar_metafiles() {
  return {"candyjar", "pointing", ".meta"};
}
/// The folds of a short list's report, which is named `page` without its ending.
inline NumberedFiles report_parts(const std::string& page) {
  return {page + "_data", "", ".js"};
}

/// Those of a search, a fold, a stack, a short list and a completeness map. A folder holds one of
/// these at a time, so each replaces all that the others left.
inline FileNames result_files() {
  FileNames names{
      {std::string(kCandidatesFile), "results.h5", "candidates.candfile", "prepfold.txt",
       "report.html", "profile.json", "recurring.zaplist", "completeness.csv",
       std::string(kBurstsFile), "bursts.singlepulse", "fetch.csv", "toas.tim", "template.txt",
       std::string(kStackSumsFile), std::string(kCandyJarTable)},
      {par_files(), archive_files(), report_parts("report"), candyjar_pictures(),
       candyjar_metafiles()}};
  for (const std::string_view format : kPictureFormats)
    names.numbered.push_back(picture_files(format));
  return names;
}

/// With the summary of a list, which only a short list of its observations may lie beside.
inline FileNames run_files() {
  FileNames names = result_files();
  names.single.emplace_back(kSummaryFile);
  return names;
}

inline bool holds_file(const std::filesystem::path& folder, std::string_view name) {
  std::error_code ignored;
  return std::filesystem::exists(folder / name, ignored);
}

}  // namespace pleat
