#pragma once

#include <future>
#include <set>

#include "run/records/record_file.hpp"
#include "run/records/records.hpp"
#include "search/pipeline.hpp"

namespace pleat {

/// What a folder's journal holds, as far as its records are whole.
struct SavedWork : SavedTrials {
  explicit SavedWork(std::string path) : folder(std::move(path)) {}

  std::string folder;
  std::optional<RunIdentity> identity;  // the latest; without one there is nothing else
  /// Where the records of the first two stages lie, by epoch. A search is epoch 0.
  std::map<Count, std::vector<Count>> stage_records;
  std::map<TrialKey, Count> trials;       // that succeeded, and where their records lie
  std::map<Count, std::string> failures;  // by series; a later run may have succeeded
  std::map<Count, ObservationRow> rows;   // by place in the list
  std::set<Count> begun;                  // places that got as far as a folder of their own
  bool finished = false;
  bool has_found_lines = false;  // in any trial
  Count bytes = 0;

  [[nodiscard]] bool has_trials_of(Count series) const;
  [[nodiscard]] SavedStages stages(Count epoch = 0) const;
  /// A run takes the work over. What came of inputs or lines that have changed is forgotten.
  void hand_to(const RunIdentity& next);

  [[nodiscard]] bool has(const TrialKey& key) const override { return trials.contains(key); }
  void replay(const FoundTrial& found) const override;
};

SavedWork read_journal(const std::string& folder);

/// Saves work as it is done. The caller holds the folder's lock.
class Journal : public TrialStore {
 public:
  /// Goes on from `saved`, or replaces the folder's journal if that is empty.
  Journal(const SavedWork& saved, const RunIdentity& identity);

  void keep(const Cleaning& weights) override;
  void keep(const RoundTrial& trial) override;
  void keep(const DataModel& model) override;
  void take(const TrialResult& result) override;
  void add(const ObservationRow& row);
  void start_epoch(Count index);
  /// Puts what it has on the disk, as other saved work is to rest on that.
  void sync();
  /// All that it has been given, of which the file may not yet hold the last.
  SavedWork read_back();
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

  void wait();
  void append(std::string_view record);
  /// For a long record, which the search need not wait for until it has the next.
  template <typename Record>
  void append_later(Record record);

  Place place_;
  RecordWriter writer_;
  std::future<void> appending_;
};

}  // namespace pleat
