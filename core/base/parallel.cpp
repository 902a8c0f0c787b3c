#include "base/parallel.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <exception>

#include "base/control_groups.hpp"

namespace pleat {

int default_threads() {
  const double allowed =
      std::getenv("OMP_NUM_THREADS") != nullptr ? HUGE_VAL : std::ceil(group_limits().processors);
  return static_cast<int>(std::min<double>(omp_get_max_threads(), allowed));
}

void end_threads() {
  omp_pause_resource_all(omp_pause_hard);
}

namespace {

void run_team(Count count, int threads, const std::function<void(Count, int)>& body) {
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  std::atomic<Count> next = 0;
  // The whole team, even for a few items: OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel num_threads(threads)
  {
    const int thread = omp_get_thread_num();
    try {
      for (Count index = 0; thread < count && !failed && (index = next++) < count;)
        body(index, thread);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void parallel_for(Count count, int threads, const std::function<void(Count, int)>& body) {
  if (threads > 1 && count > 1) return run_team(count, threads, body);
  for (Count index = 0; index < count; ++index) body(index, 0);
}

// Threads that wait at the end of a team's work take the tasks that others make.
void parallel_jobs(Count count, int threads, const std::function<void(Count)>& body) {
  run_team(count, threads, [&](Count index, int) { body(index); });
}

void in_parts(Count count, const std::function<void(Count)>& body) {
  if (count == 1) return body(0);
  constexpr int kTasks = 8;
  std::exception_ptr failure;
#pragma omp taskloop num_tasks(kTasks) default(shared)
  for (Count index = 0; index < count; ++index) {
    try {
      body(index);
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pleat
