#include "candidates/sift/families.hpp"

#include <algorithm>
#include <cmath>

#include "candidates/sift/harmonics.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

/// Comparisons that are spent on sidelobes, from the best candidate down. Real searches need a
/// small part of them; the limit keeps the time linear whatever the peaks are.
constexpr Count kSidelobeEffort = 10'000'000;
constexpr Count kCountingEffort = 30;  // for one comparison of jerks or orbits

class FamilyFinder {
 public:
  FamilyFinder(const PeakGroups& groups, const Findings& findings, const Settings& settings)
      : index_(groups),
        groups_(groups.all()),
        findings_(findings),
        settings_(settings),
        owners_(groups_.size(), kUnowned),
        harmonics_(groups, owners_) {
    for (const PeakGroup& group : groups_) {
      accels_ = {std::min(accels_.min, group.accel), std::max(accels_.max, group.accel)};
      if (group.is_parabolic) continue;
      const double duration = findings.header(group.series).shape.duration();
      other_rates_ = std::max(other_rates_, 2 * greatest_rate(group.best->motion, duration));
    }
  }

  std::vector<Candidate> run() && {
    const std::vector<Count> order = index_.best_first();
    for (Count place = 0; place < std::ssize(order); ++place) {
      prefetch(order, place + kLookAhead);
      const Count group = order[place];
      if (owners_[group] != kUnowned) continue;
      if (settings_.sift.harmonics) {
        const Count rank = std::ssize(leaders_) + 1;
        if (const auto fundamental = harmonics_.find_fundamental(group, response_of(group), rank)) {
          add_candidate(*fundamental);
        }
      }
      if (owners_[group] == kUnowned) add_candidate(group);
    }
    return candidates();
  }

 private:
  // GCC drops calls to a function that only prefetches, unless it is inlined.
  [[gnu::always_inline]] void prefetch(const std::vector<Count>& order, Count place) const {
    if (place >= std::ssize(order)) return;
    const Count group = order[place];
    __builtin_prefetch(&groups_[group]);
    __builtin_prefetch(&groups_[group].curve);
    __builtin_prefetch(&owners_[group]);
    __builtin_prefetch(&harmonics_[group]);
  }

  void add_candidate(Count leader) {
    owners_[leader] = std::ssize(leaders_);
    leaders_.push_back(leader);
    const SourceResponse response = response_of(leader);
    if (settings_.sift.radius > 0) take_neighbours(leader, response);
    if (settings_.sift.harmonics) harmonics_.mark(leader, response);
  }

  [[nodiscard]] const SeriesHeader& header_of(Count group) const {
    return findings_.header(groups_[group].series);
  }
  [[nodiscard]] SourceResponse response_of(Count group) const {
    return {groups_[group], header_of(group), findings_.condition(groups_[group].series),
            settings_.method};
  }

  /// A bright pulsar has hundreds of harmonics, whose radii would cover much of the spectrum. So a
  /// harmonic takes only what it can account for.
  void take_neighbours(Count leader, const SourceResponse& response) {
    const PeakGroup& source = groups_[leader];
    const double radius = settings_.sift.radius / header_of(leader).shape.duration();
    double reach = radius;
    if (settings_.sift.sidelobes && sidelobe_effort_ < kSidelobeEffort) {
      const double accel = std::max(accels_.max - source.accel, source.accel - accels_.min);
      const double rate = frequency_drift({accel}, header_of(leader).shape.duration()) / 2;
      reach = std::max(reach, response.sidelobe_reach(index_.weakest(), rate + other_rates_));
    }
    const Interval near = index_.around(leader, reach);
    sidelobe_effort_ += near.size() * (other_rates_ > 0 ? kCountingEffort : 1);
    for (Count i = near.begin; i < near.end; ++i) {
      if (owners_[i] != kUnowned) continue;
      const PeakGroup& other = groups_[i];
      const bool close = !harmonics_[leader] &&
                         std::abs(other.frequency - source.frequency) < radius &&
                         !response.is_apart_in_dm(other);
      if (close ? response.reaches_dm_of(other) : response.has_sidelobe(other)) {
        owners_[i] = owners_[leader];
        members_.push_back(i);
      }
    }
  }

  [[nodiscard]] Candidate candidate_of(Count index) const {
    const PeakGroup& group = groups_[index];
    return {.series = group.best->series,
            .peak = group.best->peak,
            .motion = group.best->motion,
            .peak_count = group.peaks,
            .snr_by_dm = {group.curve.begin(), group.curve.end()},
            .harmonic = harmonics_[index]};
  }

  [[nodiscard]] std::vector<Candidate> candidates() const {
    std::vector<Candidate> candidates;
    candidates.reserve(leaders_.size());
    for (Count place = 0; place < std::ssize(leaders_); ++place) {
      prefetch(leaders_, place + 2 * kLookAhead);
      const PeakGroup& soon =
          groups_[leaders_[std::min(place + kLookAhead, std::ssize(leaders_) - 1)]];
      __builtin_prefetch(soon.best);
      __builtin_prefetch(&soon.best->motion);
      __builtin_prefetch(soon.curve.data());
      candidates.push_back(candidate_of(leaders_[place]));
    }
    for (auto member = members_.begin(); member != members_.end();) {
      const Count owner = owners_[*member];
      auto& curve = candidates[owner].snr_by_dm;
      for (; member != members_.end() && owners_[*member] == owner; ++member) {
        const PeakGroup& group = groups_[*member];
        candidates[owner].peak_count += group.peaks;
        curve.insert(curve.end(), group.curve.begin(), group.curve.end());
      }
      keep_best_of_each_dm(curve);
    }
    return candidates;
  }

  const PeakGroups& index_;
  const std::vector<PeakGroup>& groups_;
  const Findings& findings_;
  const Settings& settings_;
  std::vector<Count> leaders_;  // by candidate: its group
  std::vector<Count> members_;  // the other groups, candidate by candidate
  std::vector<Count> owners_;   // by group: its candidate
  Harmonics harmonics_;
  Bounds<float> accels_{HUGE_VALF, -HUGE_VALF};
  double other_rates_ = 0;  // the most by which jerks and orbits make two clocks differ
  Count sidelobe_effort_ = 0;
};

}  // namespace

std::vector<Candidate> find_families(const PeakGroups& groups, const Findings& findings,
                                     const Settings& settings) {
  return FamilyFinder(groups, findings, settings).run();
}

}  // namespace pleat
