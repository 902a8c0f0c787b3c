#pragma once

#include "results/results_folder.hpp"
#include "run/journal.hpp"
#include "search/inputs/inputs.hpp"

namespace pleat {

/// What to do about an earlier run's work in the results folder.
enum class EarlierWork { refuse, replace, resume };

struct StoredSearch {
  Settings settings;
  RunSetup setup;  // completed from those settings
  EarlierWork earlier = EarlierWork::refuse;
  SearchJob job;  // its machines, timeline and progress; with a timeline, profile.json is written
  /// Called once the folder's journal is this run's. May be empty.
  std::function<void()> started;
  /// Called before any memory is taken; it may wait for some. Returns the job's `sharers`. May be
  /// empty.
  std::function<Count(const Observation&)> admit;
  bool is_last = false;  // so the devices can be closed while the results are written
};

/// A run in its folder: it claims that, takes over any earlier work, and publishes its results.
class StoredRun {
 public:
  /// Keeps a reference to the request.
  StoredRun(const std::string& folder, const StoredSearch& request);

  /// Starts the journal, unless the folder has this run's results already, which it then returns.
  std::optional<Findings> begin(RunIdentity identity);
  [[nodiscard]] const SavedWork& saved() const { return saved_; }
  [[nodiscard]] Journal& journal() { return journal_.value(); }
  [[nodiscard]] ResultsFolder& results() { return results_; }
  void publish(const Findings& findings);

 private:
  const StoredSearch& request_;
  ResultsFolder results_;
  SavedWork saved_;
  std::optional<Journal> journal_;
  ResumeState resume_;
};

/// Searches one observation, or a shard of it, saving work as it goes, and publishes the results.
Findings search_into(const std::string& folder, const Inputs& inputs, const StoredSearch& request,
                     Engine& engine);

/// Whether the trials went through a filter that this release no longer has.
bool is_outdated(const SavedWork& saved);

/// Those of the run that a folder holds, finished or not.
std::optional<Settings> earlier_settings(const std::string& folder);

}  // namespace pleat
