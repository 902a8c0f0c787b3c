#pragma once

#include <memory>

#include "model/motion.hpp"
#include "plan/dedispersion.hpp"
#include "plan/plan.hpp"

namespace pleat {

/// Ranges that are searched together, in the same series and under the same motions.
struct RangeGroup {
  std::vector<Count> series;  // rising
  std::vector<Motion> motions{Motion()};
  std::vector<Range> ranges;
  Count decimation = 1;
  Shape shape;          // once decimated, and less any sweep
  double duration = 0;  // seconds, of the whole observation
  /// For channelised data. It has a DM for each series.
  std::shared_ptr<const DedispersionPlan> dedispersion;
  bool is_followed = false;  // some of its series have known delays

  [[nodiscard]] Count trials() const { return std::ssize(series) * std::ssize(motions); }
  [[nodiscard]] bool resamples() const {
    return is_followed || motions.size() > 1 || !motions.front().is_at_rest();
  }
};

/// Whether series go through a SeriesFilter.
bool is_filtered(const Settings& settings);

/// For series of one shape. `whole` is the plan for all ranges at full resolution.
std::vector<RangeGroup> series_groups(const Settings& settings, const Plan& whole,
                                      const std::vector<Count>& series);

struct DmSchedule {
  std::vector<double> dms;  // by series
  std::vector<RangeGroup> groups;
};

/// Adds to `warnings`. Throws an InputError if the data cannot be searched so.
DmSchedule search_groups(const SpectraHeader& header, const Settings& settings,
                         std::vector<std::string>& warnings);

/// For series that are only written out: no ranges, and no shortcuts but those the settings name.
DmSchedule dedispersion_groups(const SpectraHeader& header, const Settings& settings);

}  // namespace pleat
