#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/follow_up.hpp"
#include "model/motion.hpp"
#include "model/results.hpp"
#include "model/verdict.hpp"

namespace pleat {

/// A value with its standard error, which is NaN if the value was held fixed.
struct Measurement {
  double value = 0;
  double error = 0;
};

/// pc/cm^3. Most pulsars have more, so a DM that may be 0 or over this says nothing of its origin.
constexpr double kLowDm = 50;
/// Of a false alarm, from which a source in points is taken for noise.
constexpr double kLikelyChanceInPoints = 0.02;
constexpr Count kMostListedPulses = 4096;
constexpr double kSinglePulseSnr = 5;  // from which a turn shows a pulse by itself

/// What a paper gives of a pulsar. Each is NaN where it was not measured.
struct PulseMeasures {
  Measurement w50{NAN, NAN};  // seconds
  Measurement w10{NAN, NAN};
  Measurement scatter_time{NAN, NAN};  // seconds, in the middle of the band
  Measurement spectral_index{NAN, NAN};
  Measurement flux{NAN, NAN};  // mJy, over the whole turn and the whole band
};

/// A candidate folded again from the data.
struct Refinement {
  Measurement period;  // seconds, at the middle of the observation
  Measurement dm;      // pc/cm^3
  Measurement accel;   // m/s^2
  Measurement ducy;    // the template's full width at half maximum, in turns
  double phase = 0;    // of the template's centre, in turns after the first sample starts
  double snr = 0;      // under the template
  /// Of the chance that noise gives this S/N anywhere in the search.
  double log10_false_alarm = 0;
  double snr_other_times = NAN;  // without the best two sub-integrations
  double snr_other_freqs = NAN;  // without the best sixth of the sub-bands
  double single_pulses = NAN;    // how many turns show a pulse by themselves
  double empty_turns = NAN;      // their share; NaN where the pulses are too faint to tell
  // These are for its verdict, and are not stored.
  double sweep = 0;  // seconds, across the part of the band that holds its signal
  bool is_dispersed = false;
  bool is_narrowband = false;
  bool rests_on_lone_pulses = false;
  bool vanishes = false;            // without the brighter candidates
  bool rests_on_one_epoch = false;  // of a stack
  // As in a Motion. An orbit's values are all NaN if it has none.
  Measurement jerk{0, NAN};
  Measurement orbit_period{NAN, NAN};
  Measurement orbit_size{NAN, NAN};
  Measurement orbit_phase{NAN, NAN};
  // Only for a dip.
  double depth = NAN;     // as a share of the level
  double duration = NAN;  // seconds
  // Only where points cannot decide between its period and another.
  double rival_period = NAN;  // seconds
  double rival_odds = NAN;    // of its own against that
  PulseMeasures measures;
  Toa reference;  // of the turn nearest the middle of the data; only its time and frequency are set
  // These are made if asked for, and are not stored.
  std::vector<Toa> toas;
  std::string toa_site;          // where they hold, as in a SeriesHeader
  std::vector<double> standard;  // the template that they are of, evenly over one turn
  std::shared_ptr<const Archive> archive;

  // Every profile has as many bins as `profile`, starts at phase 0, and is in units of its own
  // noise. The rows of the two planes are whitened.
  std::vector<float> profile;
  std::vector<float> model;            // the fitted template
  std::vector<float> time_phase;       // profiles of equal parts of the observation, earliest first
  std::vector<float> frequency_phase;  // profiles of sub-bands, lowest first; empty for a series
  std::vector<float> subband_frequencies;  // MHz, centres
  std::vector<float> dms;                  // rising; empty where only one DM is known
  std::vector<float> dm_snrs;
  // S/N on an even grid around the refined values.
  std::vector<float> grid_period_offsets;  // seconds beyond the refined period, rising
  std::vector<float> grid_dms;             // rising; empty for a series
  std::vector<float> grid_snrs;            // a row of periods for each DM, or just one row
  std::vector<float> subint_snrs;  // earliest first; they may be more than the rows of time_phase
  /// The S/N of each whole turn, earliest first, with NaN where it has no data. Beyond
  /// kMostListedPulses turns, each value is the best of an equal run of them. Empty without
  /// sift.folds.
  std::vector<float> pulse_snrs;

  [[nodiscard]] bool dm_is_unconstrained() const {
    return dm.value < 3 * dm.error && dm.value + 2 * dm.error >= kLowDm;
  }

  [[nodiscard]] Motion motion() const {
    return {accel.value, jerk.value,
            orbit_period.value > 0 ? Orbit{orbit_period.value, orbit_size.value, orbit_phase.value}
                                   : Orbit()};
  }
};

/// The candidate's frequency is numerator/denominator of its parent's.
struct Harmonic {
  Count parent = 0;  // a rank, from 1
  Count numerator = 1;
  Count denominator = 1;
};

/// What a short list adds to a candidate.
struct Listing {
  double evidence = 0;  // that it is ranked by
  Count sightings = 0;
  std::string seen_in;  // observations, best first
  std::string mark;     // that its reviewers agree on, or "disputed"
  std::string marks;    // each reviewer's
};

struct Candidate {
  Count series = 0;
  Peak peak;
  Motion motion;
  Count peak_count = 1;  // peaks that it stands for
  /// The best S/N among those peaks at each DM, by rising DM.
  std::vector<std::pair<float, float>> snr_by_dm;

  std::optional<Harmonic> harmonic;
  Verdict verdict;
  bool subtracted = false;  // from the data, before the other candidates were searched for
  std::string known;        // the catalogue's name, followed by the ratio if it is a harmonic
  std::optional<Refinement> refined;
  Listing listing;
  /// The false-alarm chance of the period that its bursts show. NaN if they show none.
  double log10_arrival_false_alarm = NAN;

  [[nodiscard]] bool is_flagged() const {
    return harmonic || !verdict.is_clear() || !known.empty();
  }
  /// Of another candidate.
  [[nodiscard]] bool is_trace() const { return harmonic || verdict.has(Flag::echo); }
  /// At its parent's own period. Such a row lasts only while the candidates are refined.
  [[nodiscard]] bool is_repeat() const {
    return harmonic && harmonic->numerator == harmonic->denominator;
  }
  /// Whatever the other candidates are.
  [[nodiscard]] bool is_doubted() const {
    return verdict.has(Flag::interference) || verdict.has(Flag::transient) ||
           verdict.has(Flag::noise);
  }
  /// Lists put sources first, then those that only lack a DM, and then the rest.
  [[nodiscard]] int standing() const {
    return is_trace() || is_doubted() ? 2 : verdict.has(Flag::undispersed) ? 1 : 0;
  }
  [[nodiscard]] bool is_undecided() const { return refined && refined->rival_period > 0; }
  /// Why it is flagged, or else what is in doubt.
  [[nodiscard]] std::string_view reason() const {
    return verdict.is_clear() && is_undecided() ? "another period fits as well" : verdict.reason();
  }
  /// The words, with spaces between them.
  [[nodiscard]] std::string flags() const {
    std::string words;
    if (harmonic) words += " harmonic";
    if (!verdict.is_clear()) words += " " + verdict.words();
    if (!known.empty()) words += " known";
    return words.empty() ? words : words.substr(1);
  }
};

}  // namespace pleat
