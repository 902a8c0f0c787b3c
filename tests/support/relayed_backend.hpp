#pragma once

#include "backend/cpu/cpu_backend.hpp"

namespace pleat::test {

/// The cpu back end, of which a test may change a part.
class RelayedBackend : public Backend {
 public:
  [[nodiscard]] std::string name() const override { return real_->name(); }
  [[nodiscard]] std::string device() const override { return real_->device(); }
  [[nodiscard]] Footprint footprint(const Plan& plan, const Usage& usage) const override {
    return real_->footprint(plan, usage);
  }
  [[nodiscard]] Count least_bytes(const Plan& plan, const Usage& usage) const override {
    return real_->least_bytes(plan, usage);
  }
  [[nodiscard]] double estimate_seconds(const Plan& plan) const override {
    return real_->estimate_seconds(plan);
  }
  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    return real_->prepare(plan, usage);
  }
  std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& settings,
                                                 Timeline* timeline) override {
    return real_->make_burst_finder(settings, timeline);
  }
  std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) override {
    return real_->measure_cells(job, block);
  }
  std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                                const StoreWindow& window) override {
    return real_->make_dedisperser(job, cleaning, window);
  }

 private:
  std::unique_ptr<Backend> real_ = make_cpu_backend(1);
};

}  // namespace pleat::test
