#include "search/engine.hpp"

#include <future>

namespace pleat {

std::vector<Machine> Engine::machines(const Observation& observation,
                                      std::span<const MachineSettings> settings,
                                      Timeline* timeline) const {
  std::vector<Machine> all;
  for (const Worker& worker : workers_) {
    const bool has_own = all.size() < settings.size();
    all.push_back({worker.backend(), has_own ? settings[all.size()] : observation.settings.machine,
                   threads_, timeline});
  }
  return all;
}

void Engine::run(const TrialJob& job) {
  std::mutex mutex;
  TrialJob shared = job;
  shared.found = [&](TrialResult result) {
    const std::scoped_lock lock(mutex);
    job.found(std::move(result));
  };
  if (job.progress) {
    shared.progress = [&](double work) {
      const std::scoped_lock lock(mutex);
      job.progress(work);
    };
  }

  const auto work = [&](Count index) {
    try {
      std::next(workers_.begin(), index)->run(shared, index);
    } catch (...) {
      job.queue.close();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (Count index = 1; index < std::ssize(workers_); ++index)
    others.push_back(std::async(std::launch::async, work, index));
  work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace pleat
