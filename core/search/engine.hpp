#pragma once

#include <list>

#include "search/lane.hpp"

namespace pleat {

/// The back ends of a search. Their set-up is kept from one run to the next, so that series of the
/// same shape start at once. For one caller at a time.
class Engine {
 public:
  /// `threads` do the host's share.
  explicit Engine(int threads) : threads_(threads) {}

  /// Keeps a reference.
  /// `checker`, if there is one, makes spot checks of its results.
  void add(Backend& backend, Backend* checker = nullptr) { workers_.push_back({backend, checker}); }
  [[nodiscard]] int threads() const { return threads_; }
  /// Whether the first back end leaves the host's cores and memory alone.
  [[nodiscard]] bool has_gpu() const { return !workers_.front().backend.capacity().is_host; }

  /// One for each back end. Those beyond `settings` take the observation's.
  [[nodiscard]] std::vector<Machine> machines(const Observation& observation,
                                              std::span<const MachineSettings> settings = {},
                                              Timeline* timeline = nullptr) const;

  /// On all back ends at once. The job's callbacks never overlap, but come from any thread.
  void run(const TrialJob& job);
  /// Those that the workers have kept from earlier runs.
  void drop_searchers() {
    for (Worker& worker : workers_) {
      for (Lane& lane : worker.lanes) lane.drop_searchers();
    }
  }
  /// Gives up the devices, and all that is kept on them.
  void close();
  /// On the same back ends, for a search beside this one's.
  [[nodiscard]] Engine twin() const;

 private:
  struct Worker {
    Backend& backend;
    Backend* checker;
    std::list<Lane> lanes;
  };

  int threads_;
  std::list<Worker> workers_;
};

}  // namespace pleat
