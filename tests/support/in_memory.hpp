#pragma once

#include <atomic>

#include "backend/cpu/cpu_backend.hpp"
#include "search/inputs/inputs.hpp"
#include "search/pipeline.hpp"

namespace pleat::test {

/// `samples` must outlive it. `reads`, if it is given, counts how often they are read.
inline SeriesHeader header_of(const std::vector<float>& samples, double tsamp,
                              std::atomic<int>* reads = nullptr) {
  return {.path = "a.dat",
          .shape = {std::ssize(samples), tsamp},
          .load = [&samples, reads](std::span<float> room) {
            if (reads != nullptr) ++*reads;
            std::ranges::copy(samples, room.begin());
            return 0.0;
          }};
}

/// An observation, loaded on the cpu back end.
struct Loaded {
  explicit Loaded(Observation own, int threads = 1, std::optional<Cleaning> weights = {})
      : observation(std::move(own)),
        backend(make_cpu_backend(threads)),
        machine{*backend, observation.settings.machine, threads},
        residual(observation, {&machine, 1}, std::move(weights)) {}

  Observation observation;
  std::unique_ptr<Backend> backend;
  Machine machine;
  Residual residual;
};

}  // namespace pleat::test
