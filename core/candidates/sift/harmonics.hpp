#pragma once

#include "candidates/sift/source_response.hpp"

namespace pleat {

/// The owner of a group that is part of no candidate yet.
constexpr Count kUnowned = -1;

/// Which groups are harmonics of which candidates. Candidates are offered best first.
class Harmonics {
 public:
  /// Keeps references to both. `owners` has each group's candidate, counted from 0.
  Harmonics(const PeakGroups& groups, const std::vector<Count>& owners)
      : index_(groups), groups_(groups.all()), owners_(owners), harmonics_(groups_.size()) {}

  [[nodiscard]] const std::optional<Harmonic>& operator[](Count group) const {
    return harmonics_[group];
  }

  /// A pulse that is narrower than a bin is better resolved at a multiple of its frequency, and may
  /// score higher there. If `group` is such a multiple, this marks it as a harmonic of candidate
  /// `rank`, and returns the group that must become that candidate.
  std::optional<Count> find_fundamental(Count group, const SourceResponse& response, Count rank);

  /// Marks the unowned groups that are harmonics of the candidate that `leader` heads.
  void mark(Count leader, const SourceResponse& response);

 private:
  bool may_be_parent(Count group);
  /// Calls `visit` with each unowned group that lies at p/q of the leader's frequency.
  template <typename Visit>
  void for_groups_at(Count p, Count q, Count leader, const SourceResponse& response,
                     const Visit& visit);

  const PeakGroups& index_;
  const std::vector<PeakGroup>& groups_;
  const std::vector<Count>& owners_;
  std::vector<std::optional<Harmonic>> harmonics_;  // by group
  Count effort_ = 0;
  bool warned_ = false;
};

}  // namespace pleat
