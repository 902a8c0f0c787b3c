#include "search/engine.hpp"

#include <future>
#include <ranges>

#include "search/point_search.hpp"

namespace pleat {

std::vector<Machine> Engine::machines(const Observation& observation,
                                      std::span<const MachineSettings> settings,
                                      Timeline* timeline) const {
  std::vector<Machine> all;
  for (const Worker& worker : workers_) {
    const bool has_own = all.size() < settings.size();
    all.push_back({worker.backend, has_own ? settings[all.size()] : observation.settings.machine,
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

  search_points(shared);

  std::vector<std::function<void()>> runs;
  std::list<GroupRota> rotas;
  Count machine = 0;
  for (Worker& worker : workers_) {
    const Count lanes = lanes_for(job.residual.observation(), job.residual.on(machine).machine(),
                                  job.queue.trials());
    GroupRota& rota = rotas.emplace_back(job.residual.observation(), job.queue, lanes);
    while (std::ssize(worker.lanes) < lanes)
      worker.lanes.emplace_back(worker.backend, worker.checker);
    for (Lane& lane : worker.lanes | std::views::take(lanes)) {
      runs.emplace_back([&, machine] {
        try {
          lane.run(shared, machine, rota);
        } catch (...) {
          job.queue.close();
          throw;
        }
      });
    }
    ++machine;
  }
  std::vector<std::future<void>> others;
  for (const auto& run : runs | std::views::drop(1))
    others.push_back(std::async(std::launch::async, run));
  runs.front()();
  for (std::future<void>& other : others) other.get();
}

void Engine::close() {
  for (Worker& worker : workers_) {
    worker.lanes.clear();
    worker.backend.close();
  }
}

Engine Engine::twin() const {
  Engine other(threads_);
  for (const Worker& worker : workers_) other.add(worker.backend, worker.checker);
  return other;
}

}  // namespace pleat
