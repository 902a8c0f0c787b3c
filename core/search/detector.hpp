#pragma once

#include "backend/backend.hpp"
#include "backend/conditioner.hpp"
#include "search/trials.hpp"

namespace pleat {

/// One trial that a searcher has been through. Its slot still holds it.
struct SearchedTrial {
  Searcher& searcher;
  const Plan& plan;
  Count machine = 0;
  Count group = 0;
  Count slot = 0;
  Count place = 0;  // in the slot
  const Conditioned& series;
  SeriesResult& found;
};

/// One thing that a scan looks for. Each series is made and conditioned once, however many
/// detectors read it.
class Detector {
 public:
  virtual ~Detector() = default;

  /// What a back end is to compute of the group's series.
  [[nodiscard]] virtual Plan plan(const Observation& observation, const RangeGroup& group) const {
    return observation.plan_of(group);
  }
  /// Which outputs it needs besides peaks.
  [[nodiscard]] virtual Usage usage() const = 0;
  /// Adds its findings to the result. Calls from different machines may overlap.
  virtual void take(const SearchedTrial& trial, TrialResult& result) = 0;
  /// In place of that for points, if it uses envelopes. They are searched on the first machine.
  virtual void take_envelope(Count /*group*/, Count /*series*/,
                             std::span<const float> /*envelope*/) {}
};

using Detectors = std::vector<Detector*>;

/// Periodic peaks, by the method of each range.
class PeakDetector : public Detector {
 public:
  explicit PeakDetector(bool periodograms = false) : periodograms_(periodograms) {}

  [[nodiscard]] Usage usage() const override { return {.periodograms = periodograms_}; }
  void take(const SearchedTrial& trial, TrialResult& result) override;

 private:
  bool periodograms_;
  std::mutex mutex_;
  std::optional<std::pair<float, TrialKey>> best_;
};

}  // namespace pleat
