#pragma once

#include <fmt/format.h>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "model/findings.hpp"

namespace pleat {

// The one table of a candidate's columns. candidates.csv, results.h5, --json, the report and Python
// all go through it: each passes an `add`, which is called as add(column, get, set) for every
// column. get(row) gives a Count, float, double or string. set(row, value) restores it, or is
// Derived.

struct Column {
  enum Trait {
    kStoredOnly = 1,    // only results.h5 has it
    kNotStored = 2,     // results.h5 has it in another table
    kAdded = 4,         // earlier files of results.h5 may lack it
    kRestoredLast = 8,  // its setter needs the other columns
    kZeroIsNone = 16,
    kPath = 32
  };

  const char* name;
  const char* format = "{}";  // in candidates.csv
  int traits = 0;

  [[nodiscard]] constexpr bool is(Trait trait) const { return (traits & trait) != 0; }
};

/// In place of a setter, for a value that follows from the others.
struct Derived {};

/// What a chain of members leads to. An empty optional on the way gives NaN, 0 or no text.
auto value_at(const auto& object, auto... members) {
  if constexpr (requires { object.has_value(); }) {
    using Value = decltype(value_at(*object, members...));
    return object ? value_at(*object, members...) : std::numeric_limits<Value>::quiet_NaN();
  } else if constexpr (sizeof...(members) > 0) {
    return [&](auto first, auto... rest) { return value_at(object.*first, rest...); }(members...);
  } else {
    return object;
  }
}

/// The reverse of value_at: an optional stays empty until it is given a value that is present.
template <typename Value>
void set_value_at(auto& object, const Value& value, auto... members) {
  if constexpr (requires { object.has_value(); }) {
    const bool present = std::is_integral_v<Value> ? value != 0 : !std::isnan(value);
    if (!object && present) object.emplace();
    if (object) set_value_at(*object, value, members...);
  } else if constexpr (sizeof...(members) > 0) {
    [&](auto first, auto... rest) { set_value_at(object.*first, value, rest...); }(members...);
  } else {
    object = value;
  }
}

/// Adds the column that a chain of members leads to.
template <typename Row>
void add_member(auto& add, const Column& column, auto... members) {
  add(
      column, [=](const Row& row) { return value_at(row, members...); },
      [=](Row& row, const auto& value) { set_value_at(row, value, members...); });
}

/// What periods found in the series refer to.
inline const char* time_frame(const SeriesHeader& header) {
  if (!header.barycentric) return "unknown";
  return *header.barycentric ? "barycentric" : "topocentric";
}

/// A period at the barycentre, over that in the series. NaN if it is not known.
inline double barycentric_rate(const SeriesHeader& header) {
  if (header.dating) return header.dating->bary_rate;
  return header.barycentric == true ? 1 : NAN;
}

/// Beyond the acceleration, for rows that have a motion.
template <typename Row>
void list_motion_columns(auto& add, int traits) {
  const auto orbit = [&](const char* name, double Orbit::*member) {
    add(
        {name, "{:.9g}", traits},
        [=](const Row& row) {
          return row.motion.orbit.period > 0 ? row.motion.orbit.*member : NAN;
        },
        [=](Row& row, double value) { row.motion.orbit.*member = std::isnan(value) ? 0 : value; });
  };
  add_member<Row>(add, {"jerk", "{:.8g}", traits}, &Row::motion, &Motion::jerk);
  orbit("orbit_period", &Orbit::period);
  orbit("orbit_x", &Orbit::size);
  orbit("orbit_phase", &Orbit::phase);
}

/// For rows that have a series, a peak and a motion.
template <typename Row>
void list_peak_values(auto& add, const Findings& findings) {
  add_member<Row>(add, {"period", "{:.12g}"}, &Row::peak, &Peak::period);
  add(
      {"freq", "{:.12g}"}, [](const Row& row) { return 1 / row.peak.period; }, Derived());
  add(
      {"dm", "{:.12g}"}, [&](const Row& row) { return findings.header(row.series).dm.value_or(0); },
      Derived());
  add_member<Row>(add, {"accel", "{:.8g}"}, &Row::motion, &Motion::accel);
  add_member<Row>(add, {"snr", "{:.3f}"}, &Row::peak, &Peak::snr);
  add_member<Row>(add, {"width"}, &Row::peak, &Peak::width);
  add(
      {"ducy", "{:.6g}"}, [](const Row& row) { return row.peak.duty_cycle(); }, Derived());
  add(
      {"phase", "{:.6g}", Column::kRestoredLast}, [](const Row& row) { return row.peak.phase(); },
      [](Row& row, double phase) {
        const auto bins = static_cast<double>(row.peak.bins);
        const Count first = std::llround(phase * bins - static_cast<double>(row.peak.width) / 2);
        row.peak.first_bin = first < 0 ? first + row.peak.bins : first;
      });
}

/// Where in the search such a row was found.
template <typename Row>
void list_peak_place(auto& add, int series_traits) {
  add_member<Row>(add, {"bins"}, &Row::peak, &Peak::bins);
  add_member<Row>(add, {"series", "{}", series_traits}, &Row::series);
  add_member<Row>(add, {"range", "{}", Column::kStoredOnly}, &Row::peak, &Peak::range);
  add_member<Row>(add, {"trial", "{}", Column::kStoredOnly}, &Row::peak, &Peak::trial);
}

void list_peak_columns(auto&& add, const Findings& findings) {
  list_peak_values<SeriesPeak>(add, findings);
  list_peak_place<SeriesPeak>(add, 0);
  list_motion_columns<SeriesPeak>(add, Column::kAdded);
}

/// In the order of candidates.csv, so a new one goes at the end. The rows are those of `findings`.
void list_candidate_columns(auto&& add, const Findings& findings) {
  using Row = Candidate;
  constexpr int kAdded = Column::kAdded;
  const auto header = [&](const Row& row) -> auto& {
    return findings.header(row.series);
  };
  const auto refined = [&](const char* name, const char* format, auto... members) {
    add_member<Row>(add, {name, format, kAdded}, &Row::refined, members...);
  };

  add(
      {"rank"}, [&](const Row& row) -> Count { return &row - findings.candidates.data() + 1; },
      Derived());
  list_peak_values<Row>(add, findings);
  add_member<Row>(add, {"harmonic_of", "{}", kAdded | Column::kZeroIsNone}, &Row::harmonic,
                  &Harmonic::parent);
  add(
      {"flags", "{}", kAdded}, [](const Row& row) { return row.flags(); },
      [](Row& row, const std::string& words) { row.verdict = row.verdict.with_words(words); });
  add(
      {"file", "{}", Column::kNotStored | Column::kPath},
      [=](const Row& row) { return header(row).path; }, Derived());
  list_peak_place<Row>(add, Column::kStoredOnly);
  add(
      {"ratio", "{}", kAdded},
      [](const Row& row) {
        const std::optional<Harmonic>& ratio = row.harmonic;
        return ratio ? fmt::format("{}/{}", ratio->numerator, ratio->denominator) : "";
      },
      [](Row& row, const std::string& text) {
        if (!row.harmonic) return;
        const std::vector<std::string_view> parts = split(text, "/");
        row.harmonic->numerator = std::llround(parse_number(parts.front()).value_or(0));
        row.harmonic->denominator = std::llround(parse_number(parts.back()).value_or(0));
      });
  add_member<Row>(add, {"known", "{}", kAdded}, &Row::known);
  add_member<Row>(add, {"peak_count"}, &Row::peak_count);
  add(
      {"frame", "{}", Column::kNotStored},
      [=](const Row& row) -> std::string { return time_frame(header(row)); }, Derived());
  refined("refined_period", "{:.12g}", &Refinement::period, &Measurement::value);
  refined("refined_period_err", "{:.3g}", &Refinement::period, &Measurement::error);
  refined("refined_dm", "{:.8g}", &Refinement::dm, &Measurement::value);
  refined("refined_dm_err", "{:.3g}", &Refinement::dm, &Measurement::error);
  refined("refined_accel", "{:.8g}", &Refinement::accel, &Measurement::value);
  refined("refined_accel_err", "{:.3g}", &Refinement::accel, &Measurement::error);
  refined("refined_snr", "{:.3f}", &Refinement::snr);
  refined("refined_ducy", "{:.6g}", &Refinement::ducy, &Measurement::value);
  add_member<Row>(add, {"refined_ducy_err", "{}", kAdded | Column::kStoredOnly}, &Row::refined,
                  &Refinement::ducy, &Measurement::error);
  refined("refined_phase", "{:.6g}", &Refinement::phase);
  refined("log10_false_alarm", "{:.2f}", &Refinement::log10_false_alarm);

  add_member<Row>(add, {"snr_other_times", "{:.2f}", kAdded}, &Row::refined,
                  &Refinement::snr_other_times);
  add_member<Row>(add, {"snr_other_freqs", "{:.2f}", kAdded}, &Row::refined,
                  &Refinement::snr_other_freqs);
  add(
      {"dm_significance", "{:.2f}", kAdded},
      [](const Row& row) -> double {
        return row.refined ? row.refined->dm.value / row.refined->dm.error : NAN;
      },
      Derived());
  add(
      {"reason", "{}", kAdded}, [](const Row& row) { return std::string(row.reason()); },
      [](Row& row, const std::string& text) { row.verdict = row.verdict.with_text(text); });
  add_member<Row>(add, {"single_pulses", "{:.0f}", kAdded}, &Row::refined,
                  &Refinement::single_pulses);
  add_member<Row>(add, {"empty_turns", "{:.2f}", kAdded}, &Row::refined, &Refinement::empty_turns);
  add(
      {"subtracted", "{}", kAdded}, [](const Row& row) -> Count { return row.subtracted; },
      [](Row& row, Count value) { row.subtracted = value != 0; });

  const auto derived = [&](const Column& column, const auto& get) {
    add(
        column, [=](const Row& row) { return get(row, header(row)); }, Derived());
  };
  const auto of_header = [&](const char* name, const char* format, int traits, auto... members) {
    derived({name, format, traits},
            [=](const Row&, const SeriesHeader& own) { return value_at(own, members...); });
  };
  derived({"bary_period", "{:.12g}", kAdded}, [](const Row& row, const SeriesHeader& own) {
    return row.peak.period * barycentric_rate(own);
  });
  of_header("bary_epoch", "{:.11f}", kAdded, &SeriesHeader::dating, &Dating::epoch);
  derived({"refined_bary_period", "{:.12g}", kAdded}, [](const Row& row, const SeriesHeader& own) {
    return row.refined ? row.refined->period.value * barycentric_rate(own) : NAN;
  });
  list_motion_columns<Row>(add, kAdded);
  const auto measured = [&](const char* name, const char* error, Measurement Refinement::*member) {
    add_member<Row>(add, {name, "{:.9g}", kAdded}, &Row::refined, member, &Measurement::value);
    add_member<Row>(add, {error, "{:.3g}", kAdded}, &Row::refined, member, &Measurement::error);
  };
  measured("refined_jerk", "refined_jerk_err", &Refinement::jerk);
  measured("refined_orbit_period", "refined_orbit_period_err", &Refinement::orbit_period);
  measured("refined_orbit_x", "refined_orbit_x_err", &Refinement::orbit_size);
  measured("refined_orbit_phase", "refined_orbit_phase_err", &Refinement::orbit_phase);

  of_header("observation", "{}", kAdded, &SeriesHeader::observation);
  derived({"beam", "{:.0f}", kAdded}, [](const Row&, const SeriesHeader& own) {
    return own.beam ? static_cast<double>(*own.beam) : NAN;
  });
  of_header("ra", "{:.6f}", kAdded, &SeriesHeader::position, &Position::ra);
  of_header("dec", "{:.6f}", kAdded, &SeriesHeader::position, &Position::dec);
  of_header("mjd", "{:.9f}", kAdded, &SeriesHeader::mjd);

  add_member<Row>(add, {"depth", "{:.4g}", kAdded}, &Row::refined, &Refinement::depth);
  add_member<Row>(add, {"duration", "{:.5g}", kAdded}, &Row::refined, &Refinement::duration);
  derived({"epoch", "{:.15g}", kAdded}, [](const Row& row, const SeriesHeader& own) {
    const bool is_dip = row.refined && !std::isnan(row.refined->duration);
    return is_dip ? own.start + row.refined->phase * row.refined->period.value : NAN;
  });

  if (findings.kind == FindingsOf::shortlist) {
    add_member<Row>(add, {"evidence", "{:.2f}", kAdded}, &Row::listing, &Listing::evidence);
    add_member<Row>(add, {"sightings", "{}", kAdded}, &Row::listing, &Listing::sightings);
    add_member<Row>(add, {"seen_in", "{}", kAdded}, &Row::listing, &Listing::seen_in);
    add_member<Row>(add, {"mark", "{}", kAdded}, &Row::listing, &Listing::mark);
    add_member<Row>(add, {"marks", "{}", kAdded}, &Row::listing, &Listing::marks);
  }
  add_member<Row>(add, {"log10_arrival_false_alarm", "{:.2f}", kAdded},
                  &Row::log10_arrival_false_alarm);
  refined("rival_period", "{:.12g}", &Refinement::rival_period);
  refined("rival_odds", "{:.2f}", &Refinement::rival_odds);

  const auto for_paper = [&](const char* name, const char* error,
                             Measurement PulseMeasures::*member) {
    refined(name, "{:.5g}", &Refinement::measures, member, &Measurement::value);
    refined(error, "{:.3g}", &Refinement::measures, member, &Measurement::error);
  };
  for_paper("w50", "w50_err", &PulseMeasures::w50);
  for_paper("w10", "w10_err", &PulseMeasures::w10);
  for_paper("scatter_time", "scatter_time_err", &PulseMeasures::scatter_time);
  for_paper("spectral_index", "spectral_index_err", &PulseMeasures::spectral_index);
  for_paper("flux", "flux_err", &PulseMeasures::flux);
  derived({"band_centre", "{:.9g}", kAdded}, [](const Row&, const SeriesHeader& own) {
    return own.band && own.band->middle() > 0 ? own.band->middle() : NAN;
  });
  add_member<Row>(add, {"reference_time", "{}", kAdded | Column::kStoredOnly}, &Row::refined,
                  &Refinement::reference, &Toa::time);
  add_member<Row>(add, {"reference_frequency", "{}", kAdded | Column::kStoredOnly}, &Row::refined,
                  &Refinement::reference, &Toa::frequency);
}

/// An array under /folds/RANK.
struct FoldArray {
  const char* name;
  std::vector<float> Refinement::*values;
  std::vector<float> Refinement::*columns = nullptr;  // a plane's rows are as long as this array
};

constexpr FoldArray kFoldArrays[] = {
    {"profile", &Refinement::profile},
    {"model", &Refinement::model},
    {"time_phase", &Refinement::time_phase, &Refinement::profile},
    {"frequency_phase", &Refinement::frequency_phase, &Refinement::profile},
    {"subband_frequencies", &Refinement::subband_frequencies},
    {"dms", &Refinement::dms},
    {"dm_snrs", &Refinement::dm_snrs},
    {"grid_period_offsets", &Refinement::grid_period_offsets},
    {"grid_dms", &Refinement::grid_dms},
    {"grid_snrs", &Refinement::grid_snrs, &Refinement::grid_period_offsets},
    {"subint_snrs", &Refinement::subint_snrs},
    {"pulse_snrs", &Refinement::pulse_snrs}};

}  // namespace pleat
