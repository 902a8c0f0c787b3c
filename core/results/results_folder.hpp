#pragma once

#include "base/timeline.hpp"
#include "results/result_files.hpp"
#include "results/results_h5.hpp"
#include "search/trials.hpp"

namespace pleat {

/// What a search leaves for --resume and merge.
struct ResumeState {
  std::string identity;  // as a journal's record, for results.h5
  bool keeps_journal = false;
};

/// The files that a run leaves. They are claimed at once, so that a run is refused before it starts
/// if it could not write them, and they appear only when all is done.
class ResultsFolder {
 public:
  ResultsFolder(const std::string& path, const Settings& settings, bool overwrite, bool profile);

  /// As without `overwrite`.
  void refuse_earlier() const { files_.refuse_earlier(); }
  /// Writes the periodograms that results have. Keeps a reference to the observation.
  [[nodiscard]] std::unique_ptr<TrialSink> periodogram_sink(const Observation& observation);
  /// The timeline is written if a profile was asked for.
  void publish(const Findings& findings, const Provenance& provenance, Timeline* timeline,
               const ResumeState& resume = {});

 private:
  FolderLock lock_;
  FileSet files_;
  Count report_candidates_;
  bool profile_;
  std::optional<ResultsWriter> writer_;
};

/// Throws an InputError if the folder has the journal of an earlier search.
void refuse_if_journalled(const std::filesystem::path& folder);

/// Replaces the results in `to` by those in `from`.
void copy_results(const std::filesystem::path& from, const std::filesystem::path& to);
/// With their journal, and with the folder if that leaves it empty.
void remove_results(const std::filesystem::path& folder);

/// NAME_pleat, after the file, or NAME_pleat-2 and so on if that must not be replaced.
std::string default_results_folder(const std::string& file, bool may_exist);
/// The last of those that exists, or else the first.
std::string latest_results_folder(const std::string& file);

}  // namespace pleat
