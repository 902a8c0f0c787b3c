#pragma once

#include <shared_mutex>

#include "search/pipeline.hpp"

// A search leaves a GPU idle while the host reads, models and writes. So a list has two under way,
// each in half of the memory. Results do not depend on memory, and so are those of separate runs.
namespace pleat {

/// One search's place among those that are under way.
class Seat {
 public:
  struct Room {
    Count seats = 1;
    std::shared_mutex memory;
    std::atomic<bool> is_stopped = false;
  };

  Seat(Room& room, Engine& engine) : room_(room), engine_(engine) {}
  ~Seat();
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;

  [[nodiscard]] Engine& engine() const { return engine_; }
  /// Waits for a share of the memory or, if the search would be cramped in that, for all of it.
  /// Returns the job's `sharers`.
  Count take(const Observation& observation, const SearchJob& job);
  /// Throws if another search has failed.
  void leave_if_stopped() const;

 private:
  Room& room_;
  Engine& engine_;
  std::shared_lock<std::shared_mutex> shared_;
  std::unique_lock<std::shared_mutex> alone_;
};

/// Calls search(index, seat) for each index in [0, count), starting them in order. What they log
/// comes in that order too. If one throws, no more start.
void overlap_searches(Count count, Engine& engine, const std::function<void(Count, Seat&)>& search);

}  // namespace pleat
