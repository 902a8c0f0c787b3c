#pragma once

#include <map>
#include <mutex>

#include "backend/conditioner.hpp"
#include "residual/residual.hpp"

namespace pleat {

/// Spares most of a filterbank's series their conditioning. Once its bursts are suppressed, what is
/// left to condition is in single channels, and so in every series, or undispersed, and so fades
/// slowly with DM. A few fixed DMs of each group, its *sentinels*, therefore speak for those
/// between them. What becomes of a series still does not depend on which others are searched.
class Sentinels {
 public:
  /// What has been measured in a group, which its lanes share.
  struct Measured {
    std::mutex mutex;
    std::map<Count, Conditioned> by_place;
  };

  /// Keeps references. `trials` are to be searched in all. With 0 there are no sentinels.
  Sentinels(const Residual& residual, const RangeGroup& group, Conditioner& conditioner,
            Measured& measured, Count trials);

  /// Measures those that these members depend on, in a bank of `rows`. Members rise.
  void measure_about(std::span<const Count> members, SeriesBank& bank, Count rows);
  /// Conditions those of the members in the bank that may need it.
  std::vector<Conditioned> condition(std::span<const Count> members,
                                     std::span<const MadeSeries> made, SeriesBank& bank);

 private:
  /// Places in `members_`.
  [[nodiscard]] Interval about(Count member) const;
  /// Null unless the sentinels about it are all fit as they are, and alike.
  [[nodiscard]] const Conditioned* like(Count member) const;

  const Residual& residual_;
  const RangeGroup& group_;
  Conditioner& conditioner_;
  Measured& measured_;
  std::vector<Count> members_;  // that are sentinels; empty if every series is measured
  Count ahead_ = 0;             // so many more are measured while the store is being read anyway
};

}  // namespace pleat
