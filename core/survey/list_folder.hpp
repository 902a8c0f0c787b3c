#pragma once

#include "model/observation_row.hpp"
#include "results/result_files.hpp"
#include "run/run_identity.hpp"

namespace pleat {

/// The top folder of a list of observations: its summary, and its short list.
class ListFolder {
 public:
  ListFolder(const std::string& path, const std::vector<ListedObservation>& listed);

  [[nodiscard]] std::string of(const std::string& name) const { return lock_.folder() / name; }
  /// Throws an InputError if the folder itself holds any results.
  void refuse_earlier() const;
  /// Likewise, and also for its journal and the observations' own folders.
  void refuse_any_work() const;

  /// With `replaces`, it removes the results of observations that an earlier list had and that this
  /// run has not given.
  void publish_summary(const std::vector<ObservationRow>& rows, bool replaces);

  /// What a new short list may do to one that is there.
  struct Leave {
    bool replace = false;  // or else it only takes the place of one of the same observations
    bool forget_marks = false;
  };
  [[nodiscard]] bool has_shortlist() const { return holds_file(lock_.folder(), kCandidatesFile); }
  void publish_shortlist(const std::vector<ObservationRow>& rows, Leave leave, int threads);
  void remove_shortlist();

 private:
  FolderLock lock_;
  std::vector<std::string> names_;
  std::vector<std::string> earlier_names_;
};

}  // namespace pleat
