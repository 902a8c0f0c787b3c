#pragma once

#include "candidates/sift/groups.hpp"
#include "model/condition.hpp"

namespace pleat {

/// What a pulse train leaves in folds at other periods, DMs and motions. docs/developers/sifting.md
/// gives the model.
class SourceResponse {
 public:
  /// Keeps a reference to `source`, which was found in the series of `header`.
  /// `condition` tells of gaps that the header does not. It may be null.
  SourceResponse(const PeakGroup& source, const SeriesHeader& header, const Condition* condition,
                 std::optional<Method> method);

  /// Whether the group is no stronger than the source would be there.
  [[nodiscard]] bool has_sidelobe(const PeakGroup& other) const;
  /// Whether the group is no stronger than the source would be at its DM.
  [[nodiscard]] bool reaches_dm_of(const PeakGroup& other) const;
  /// Whether the group peaks clearly at another DM, and so is no part of the source's orbit.
  [[nodiscard]] bool is_apart_in_dm(const PeakGroup& other) const;
  /// Whether the group lies at `frequency` as closely as the two are measured. That is p/q of
  /// the source's, and `complexity` is p times q.
  [[nodiscard]] bool lies_at(const PeakGroup& other, double frequency, Count complexity) const;
  /// For a group at a rational multiple of the source, where S/N is expected to fall by `loss`.
  [[nodiscard]] bool has_harmonic(const PeakGroup& other, double loss) const;

  /// Hz from the source, beyond which it has no sidelobe of S/N `snr`, under a motion whose rate
  /// differs from its own by at most `rate_offset`.
  [[nodiscard]] double sidelobe_reach(double snr, double rate_offset) const;
  /// Hz from a frequency, beyond which nothing lies at it.
  [[nodiscard]] double match_reach(double frequency, Count complexity) const;
  /// The greatest `loss` that can still give S/N `snr`.
  [[nodiscard]] double greatest_loss(double snr) const;

 private:
  /// The source's S/N in the other's boxcar, with no drift.
  [[nodiscard]] double in_boxcar_of(const PeakGroup& other) const;
  /// Seconds by which a group's pulses may drift from the true ones over the observation.
  [[nodiscard]] double drift_error(const PeakGroup& group) const;
  [[nodiscard]] double at_dm_of(const PeakGroup& other) const;
  /// The most that `seconds` in phase can count for, once gaps are allowed for.
  [[nodiscard]] double with_gaps(double seconds) const;
  /// The share of the data in which the pulse stays within the other's boxcar.
  [[nodiscard]] double share_in_phase(const PeakGroup& other, double frequency) const;
  [[nodiscard]] double counted_share(const PeakGroup& other, double frequency) const;

  const PeakGroup& source_;
  double duration_;
  bool on_grid_;
  double snr_;                   // the most that the source can have
  std::optional<double> sweep_;  // seconds for each unit of DM
  double alias_gain_ = 1;
  double sidelobe_gain_ = 1;
};

}  // namespace pleat
