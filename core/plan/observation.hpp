#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/errors.hpp"
#include "model/cleaning.hpp"
#include "model/findings.hpp"
#include "model/known_pulsar.hpp"
#include "model/spectra.hpp"
#include "plan/range_groups.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

/// A group, with what its plan says of it. Plans are made again when needed, as thousands of files
/// may each have their own.
struct ScheduledGroup : RangeGroup {
  std::vector<SearchedRange> described;  // `series` is not filled in
  Count work = 0;                        // for each trial, as Plan::work counts
};

/// The inputs of one search, opened and scheduled. No samples have been read, and nothing in it
/// changes.
struct Observation {
  Settings settings;
  /// As they were named. Each is one series, or else they are a filterbank's parts in time order.
  std::vector<std::string> files;

  // A filterbank has these.
  std::shared_ptr<const SpectrumSource> spectra;
  std::optional<Mask> mask;
  double most_dm = 0;  // that it may be folded at

  /// Recorded series have this, which throws an InputError that names the file. Any thread may call
  /// it.
  std::function<SampleScale(Count series, const SeriesHeader&, std::span<float>, int threads)> read;
  /// Likewise for those that are points.
  std::function<std::shared_ptr<const Points>(Count series, const SeriesHeader&)> points;

  std::vector<std::optional<SeriesHeader>> inputs;  // by series, as in Findings
  std::map<Count, std::string> failures;            // by series: why it cannot be searched

  std::vector<Bounds<double>> lines;  // Hz
  std::vector<KnownPulsar> catalogue;
  std::optional<TimingModel> ephemeris;
  std::vector<ScheduledGroup> groups;
  std::optional<BurstSearch> bursts;  // in the series of those groups
  std::vector<RangeGroup> outputs;    // series that are folded or written out; they have no ranges
  bool whitens_outputs = false;

  [[nodiscard]] bool is_filterbank() const { return spectra != nullptr; }

  [[nodiscard]] const std::string& file_of(Count series) const {
    return files[is_filterbank() ? 0 : series];
  }
  [[nodiscard]] Frame frame(const RangeGroup& group, Count series) const {
    return {group.duration, inputs[series].value().delays};
  }
  [[nodiscard]] bool is_searched() const { return !groups.empty(); }
  [[nodiscard]] std::vector<const RangeGroup*> all_groups() const {
    std::vector<const RangeGroup*> all;
    all.reserve(outputs.size() + groups.size());
    for (const RangeGroup& group : outputs) all.push_back(&group);
    for (const RangeGroup& group : groups) all.push_back(&group);
    return all;
  }
  /// Spectra in a sample of a filterbank's store.
  [[nodiscard]] Count store_decimation() const {
    return is_filterbank() ? all_groups().front()->dedispersion->request().store_decimation : 1;
  }
  [[nodiscard]] Plan plan_of(const RangeGroup& group) const {
    return make_plan(settings, group.shape, group.ranges);
  }
};

}  // namespace pleat
