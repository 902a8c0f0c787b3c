#pragma once

#include <map>
#include <memory>

#include "base/errors.hpp"
#include "model/findings.hpp"
#include "model/known_pulsar.hpp"
#include "plan/range_groups.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

class SeriesSource;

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
  std::shared_ptr<const SeriesSource> source;
  std::vector<std::string> files;  // as they were named
  /// The files are the parts of one whole, in time order, which every series comes from. Otherwise
  /// each is one series.
  bool is_one_whole = false;
  std::vector<std::optional<SeriesHeader>> inputs;  // by series, as in Findings
  std::map<Count, std::string> failures;            // by series: why it cannot be searched

  std::vector<Bounds<double>> lines;  // Hz
  std::vector<KnownPulsar> catalogue;
  std::optional<TimingModel> ephemeris;
  std::vector<ScheduledGroup> groups;

  [[nodiscard]] const std::string& file_of(Count series) const {
    return files[is_one_whole ? 0 : series];
  }
  [[nodiscard]] Frame frame(const RangeGroup& group, Count series) const {
    return {group.duration, inputs[series].value().delays};
  }
  /// Or else its series are only written or folded.
  [[nodiscard]] bool is_searched() const { return !groups.front().ranges.empty(); }
  /// Empty where there are no ranges, as when series are only written or folded.
  [[nodiscard]] Plan plan_of(const RangeGroup& group) const {
    return make_plan(settings, group.shape, group.ranges);
  }
};

/// Only a search has ranges; otherwise there is one group for each shape of series.
enum class Purpose { search, series_only };

/// Where the files that the settings name are to be found. An empty name stands for none.
struct SideFiles {
  std::vector<std::string> zap;
  std::string mask;
  std::string catalogue;
  std::string par;

  static SideFiles named_in(const Settings& settings) {
    return {settings.clean.zap, settings.clean.mask, settings.sift.catalogue, settings.par};
  }
};

/// How inputs are to be made into an observation.
struct Intent {
  const Settings& settings;
  Purpose purpose = Purpose::search;
  SideFiles side_files = SideFiles::named_in(settings);
};

/// Says which DMs and motions are searched, if any.
void log_trials(const Observation& observation);

// For the sources, as they make an observation.
ScheduledGroup scheduled(RangeGroup group, const Plan& plan, const Settings& settings);
/// Once its groups are known. A fault in a list is then found before the search, and not after it.
void complete(Observation& observation, const Intent& intent);
/// Throws the InputError for an observation whose series have all failed.
[[noreturn]] void refuse_failed(const std::map<Count, std::string>& failures);

}  // namespace pleat
