#pragma once

#include <random>

#include "backend/backend.hpp"

namespace pleat {

/// A GPU may compute wrongly now and then in a long run. This scores a few of its trials again on
/// the host, in the share of the time that opencl.spot_check allows.
class SpotCheck {
 public:
  /// With no `host`, nothing is checked.
  SpotCheck(const Backend& checked, Backend* host) : backend_(checked), host_(host) {}

  /// The time since the last batch was not spent in searching.
  void resume() { counted_until_ = now(); }
  /// Takes each batch as soon as it is collected. Throws a RunError that names the device if the
  /// host disagrees.
  void offer(const Plan& plan, Searcher& searcher, Count slot, std::span<const SampleScale> scales,
             std::span<const SeriesResult> results);

 private:
  const Backend& backend_;
  Backend* host_;
  std::minstd_rand random_{std::random_device()()};
  double counted_until_ = now();
  double allowance_ = 0;              // seconds
  double seconds_per_sample_ = 1e-8;  // of the dearest check so far, at least
};

}  // namespace pleat
