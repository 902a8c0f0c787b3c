#pragma once

#include <set>

#include "run/records/record_file.hpp"
#include "run/records/records.hpp"
#include "search/driver.hpp"

namespace pleat {

/// What a folder's journal holds, as far as its records are whole.
struct SavedWork : SavedTrials {
  explicit SavedWork(std::string path) : folder(std::move(path)) {}

  std::string folder;
  std::optional<RunIdentity> identity;  // the latest; without one there is nothing else
  std::optional<Decisions> decided;
  std::map<TrialKey, Count> trials;       // that succeeded, and where their records lie
  std::map<Count, std::string> failures;  // by series; a later run may have succeeded
  std::map<Count, ObservationRow> rows;   // by place in the list
  std::set<Count> begun;                  // places that got as far as a folder of their own
  bool finished = false;
  Count bytes = 0;

  [[nodiscard]] bool has_trials_of(Count series) const;
  /// A run takes the work over. What came of inputs or lines that have changed is forgotten.
  void hand_to(const RunIdentity& next);

  [[nodiscard]] std::optional<Decisions> decisions() const override { return decided; }
  [[nodiscard]] bool has(const TrialKey& key) const override { return trials.contains(key); }
  void replay(const FoundTrial& found) const override;
};

SavedWork read_journal(const std::string& folder);

/// Saves work as it is done. The caller holds the folder's lock.
class Journal : public TrialStore {
 public:
  /// Goes on from `saved`, or replaces the folder's journal if that is empty.
  Journal(const SavedWork& saved, const RunIdentity& identity);

  void keep(const Decisions& decisions) override;
  void take(const TrialResult& result) override;
  void add(const ObservationRow& row);
  /// Says that all of the run's work is here, and syncs.
  void finish();

 private:
  /// A journal that comes to hold nothing worth keeping gives way to the one that it replaced.
  struct Place {
    explicit Place(const SavedWork& saved);
    ~Place();
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;

    std::string path;
    std::string replaced;
    bool has_work;
  };

  Place place_;
  RecordWriter writer_;
};

}  // namespace pleat
