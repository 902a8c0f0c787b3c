#pragma once

#include "model/findings.hpp"
#include "model/subtraction.hpp"

namespace pleat::bursts {

/// A source with more is a pulsar, of which only so many are listed.
constexpr Count kMostPulses = 32;

/// Whether it is more than a few pulses in turns that are otherwise empty.
bool is_pulsar(const Candidate& own);

/// A candidate, as a source of bursts. Keeps references.
class PeriodicSource {
 public:
  PeriodicSource(const Findings& findings, Count place);

  /// Those that are not doubted, best first.
  static std::vector<PeriodicSource> all_in(const Findings& findings);

  [[nodiscard]] Count place() const { return place_; }
  [[nodiscard]] const Candidate& candidate() const { return findings_.candidates[place_]; }
  [[nodiscard]] const PulseTrain& train() const { return train_; }
  [[nodiscard]] bool is_pulsar() const { return bursts::is_pulsar(candidate()); }

  [[nodiscard]] bool is_on_pulse(double time, double width) const;
  /// Whether the burst is about as high and as wide as its usual pulse.
  [[nodiscard]] bool is_ordinary(const Burst& burst) const;
  /// Whether the burst has its DM and its phase, and that is shown to be no chance.
  [[nodiscard]] bool has(const Burst& burst) const;
  /// The places that such a burst could have had as one of its pulses.
  [[nodiscard]] double places_for(const Burst& burst) const;
  /// Whether it is nothing without its best turn, and the burst crosses a pulse and can account for
  /// that.
  [[nodiscard]] bool rests_on(const Burst& burst) const;

 private:
  /// Over the highest ordinary pulse.
  [[nodiscard]] double excess_of(const Burst& burst) const;
  [[nodiscard]] double dm_reach(const Burst& burst) const;
  /// The share of a turn in which such a burst is on its pulse.
  [[nodiscard]] double window_for(const Burst& burst) const;

  const Findings& findings_;
  Count place_;
  const SeriesHeader& header_;
  PulseTrain train_;
  double dm_error_ = 0;
};

/// By how much two measures of one DM may differ, for pulses of this width in seconds. An error may
/// be NaN.
double dm_tolerance(double error, double other_error, double width, const SeriesHeader& header);

}  // namespace pleat::bursts
