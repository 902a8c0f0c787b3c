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
  /// For the first look. Null unless that takes so small a part that the scan may as well repeat
  /// it.
  std::shared_ptr<const DedispersionPlan> rough_dedispersion;
  bool has_known_delays = false;  // some of its series have known delays

  [[nodiscard]] Count trials() const { return std::ssize(series) * std::ssize(motions); }
  /// It then has one series, and all of its ranges.
  [[nodiscard]] bool is_points() const {
    return !ranges.empty() && ranges.front().method == Method::points;
  }
  [[nodiscard]] double spectral_index() const {
    return dedispersion ? dedispersion->request().spectral_index : 0;
  }
  [[nodiscard]] bool resamples() const {
    return has_known_delays || motions.size() > 1 || !motions.front().is_at_rest();
  }
};

constexpr Count kLongestStride = 32;

/// The first look takes one in so many of a group's series or motions: about the root of their
/// number, and at least one in kLongestStride unless there are thousands.
Count look_stride(Count count);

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

/// Groups that search the series of those `outputs`, from the same store. Throws an InputError if
/// they cannot be searched.
std::vector<RangeGroup> look_groups(const SpectraHeader& header, Settings settings,
                                    std::span<const RangeGroup> outputs);

}  // namespace pleat
