#include "run/records/records.hpp"

#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>

#include "run/records/journal_1.hpp"
#include "run/records/tagged.hpp"

namespace pleat {
namespace records {

// A field is stored under its member's name, so a member that is renamed must be listed by hand,
// under its old one.
#define PLEAT_FIELD_OF(unused, Type, member) field(BOOST_PP_STRINGIZE(member), &Type::member);
#define PLEAT_MEMBERS(Type, ...) \
  BOOST_PP_SEQ_FOR_EACH(PLEAT_FIELD_OF, Type, BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define PLEAT_FIELDS(Type, ...)                   \
  void list_fields(const auto& field, Of<Type>) { \
    PLEAT_MEMBERS(Type, __VA_ARGS__)              \
  }

PLEAT_FIELDS(RunIdentity, setup, inputs, spectra, lines, listed, costs, replaces, epochs,
             filter_version)
PLEAT_FIELDS(RunSetup, version, settings, input, periodograms, shard, side_files, backend, device,
             directory)
PLEAT_FIELDS(InputOptions, raw, type, tsamp, time_unit, column, dataset, invert, energy, weights,
             time, position, ifs)
PLEAT_FIELDS(Shard, index, count)
PLEAT_FIELDS(InputMark, name, files, header, failure)
PLEAT_FIELDS(FileMark, bytes, checksum, modified, whole)
PLEAT_FIELDS(ListedObservation, name, patterns)
PLEAT_FIELDS(SpectraHeader, observation, frequencies, encoding, bits, ifs, presto_block)
PLEAT_FIELDS(SeriesHeader, path, format, source, telescope, mjd, dm, barycentric, position, band,
             shape, padding, data_path, data_offset, type, inverted, beam, is_from_spacecraft,
             start, top_frequency, file_duration, summed_ifs, is_geocentric, sampling)
PLEAT_FIELDS(Sampling, points, are_events, shortest_period)
PLEAT_FIELDS(Shape, samples, tsamp)
PLEAT_FIELDS(Position, ra, dec)
PLEAT_FIELDS(Band, lowest, highest, channel_width, channels)
PLEAT_FIELDS(Bounds<double>, min, max)
PLEAT_FIELDS(Interval, begin, end)
PLEAT_FIELDS(Decisions, cleaning, subtraction, overview)
PLEAT_FIELDS(Subtraction, sources, interference, blanks, bursts)
PLEAT_FIELDS(Burst, series, time, dm, width, snr, band, extent, band_trials, sweep_gain,
             is_narrowband, view_step, view_dm_step, view)
PLEAT_FIELDS(BurstView, profile, spectrum, dm_time)
PLEAT_FIELDS(Measurement, value, error)
PLEAT_FIELDS(BrightSource, train, peaks, model, pulses)
PLEAT_FIELDS(PulseTrain, period, dm, motion, phase, ducy, snr)
void list_fields(const auto& field, Of<Component> /*of*/) {
  field("dm", &Component::dm);
  field("step_bits", &Component::coadd_bits);
  PLEAT_MEMBERS(Component, lead, values, part_bits, subbands, weights)
}
PLEAT_FIELDS(SeriesPeak, series, peak, motion)
PLEAT_FIELDS(Overview, series, motion, points, noise)
PLEAT_FIELDS(Cleaning, block, means, gains, flagged, fills, zero_dm, summary, reading, drift,
             given_back)
PLEAT_FIELDS(Reading, marks_lost, offsets, exponent)
PLEAT_FIELDS(Drift, levels, slopes, curves, weights)
PLEAT_FIELDS(FlagSummary, channels, flagged_channels, blocks, flagged_blocks, share)
PLEAT_FIELDS(TrialResult, key, motion, failure, peaks, hits, periodograms, overview, condition,
             found_lines, noise, burst_hits)
PLEAT_FIELDS(BurstHit, series, time, width, snr)
PLEAT_FIELDS(RoundTrial, residual, trial)
PLEAT_FIELDS(EpochStart, index)
PLEAT_FIELDS(Condition, outliers, runs, steps, pulses, missing, gaps, knee, skew, mains, mains_min,
             mains_max)
PLEAT_FIELDS(NoisePoint, frequency, power, model)
PLEAT_FIELDS(TrialKey, series, range, motion)
PLEAT_FIELDS(Motion, accel, jerk, orbit)
PLEAT_FIELDS(Orbit, period, size, phase)
PLEAT_FIELDS(Peak, range, trial, period, snr, width, bins, first_bin)
PLEAT_FIELDS(Hit, range, trial, halvings, level, bin, period, value, before, after, snr)
PLEAT_FIELDS(OverviewPoint, range, period, snr, threshold)
PLEAT_FIELDS(ObservationRow, index, name, status, reason, candidates, unflagged, period, dm, accel,
             snr, flags, unflagged_period, unflagged_dm, unflagged_snr)
void list_fields(const auto& /*field*/, Of<Finished> /*of*/) {}

#undef PLEAT_FIELDS
#undef PLEAT_MEMBERS
#undef PLEAT_FIELD_OF

namespace {

template <typename T>
constexpr Kind kKind{};
template <>
constexpr Kind kKind<RunIdentity>{"identity", 1};
template <>
constexpr Kind kKind<Cleaning>{"weights", 1};
template <>
constexpr Kind kKind<RoundTrial>{"round", 1};
template <>
constexpr Kind kKind<EpochStart>{"epoch", 1};
template <>
constexpr Kind kKind<Decisions>{"decisions", 1};
template <>
constexpr Kind kKind<TrialResult>{"trial", 1};
template <>
constexpr Kind kKind<ObservationRow>{"observation", 1};
template <>
constexpr Kind kKind<Finished>{"finished", 1};
template <>
constexpr Kind kKind<SeriesHeader>{"series", 1};
template <>
constexpr Kind kKind<SpectraHeader>{"spectra", 1};

template <std::size_t kIndex = 0>
JournalRecord read_any(const Json& record) {
  if constexpr (kIndex < std::variant_size_v<JournalRecord>) {
    using T = std::variant_alternative_t<kIndex, JournalRecord>;
    if (record.value("record", Json()) == kKind<T>.name) return read_record<T>(kKind<T>, record);
    return read_any<kIndex + 1>(record);
  } else {
    throw InputError("has a kind of record that this pleat does not know; use a newer pleat");
  }
}

bool agree(const Json& first, const Json& second) {
  if (!first.is_object() || !second.is_object()) return first == second;
  for (const auto& [name, value] : first.items()) {
    if (second.contains(name) && !agree(value, second.at(name))) return false;
  }
  return true;
}

/// Where that is not stored, only the first was taken.
Json summed_ifs_of(const Json& header) {
  const Json series = header.value("observation", header);
  const Json summed = series.is_object() ? series.value("summed_ifs", Json(1)) : Json();
  return summed == 0 ? Json(1) : summed;
}

}  // namespace
}  // namespace records

template <typename T>
std::string encode(const T& value) {
  return records::write_record(records::kKind<T>, value);
}

JournalRecord decode_journal_record(std::string_view bytes) {
  return records::read_any(records::is_tagged(bytes)
                               ? records::from_bytes(bytes)
                               : records::from_journal_1(bytes.at(0), bytes.substr(1)));
}

RunIdentity decode_identity(std::string_view bytes) {
  return records::read_record<RunIdentity>(
      records::kKind<RunIdentity>,
      records::is_tagged(bytes) ? records::from_bytes(bytes) : records::from_journal_1('I', bytes));
}

template <typename Header>
Header decode_header(std::string_view bytes) {
  return records::read_record<Header>(records::kKind<Header>, records::from_bytes(bytes));
}

bool same_header(std::string_view first, std::string_view second) {
  if (first == second || first.empty() || second.empty()) return first == second;
  const records::Json one = records::from_bytes(first);
  const records::Json other = records::from_bytes(second);
  return records::agree(one, other) && records::summed_ifs_of(one) == records::summed_ifs_of(other);
}

template std::string encode(const RunIdentity&);
template std::string encode(const Cleaning&);
template std::string encode(const RoundTrial&);
template std::string encode(const EpochStart&);
template std::string encode(const Decisions&);
template std::string encode(const TrialResult&);
template std::string encode(const ObservationRow&);
template std::string encode(const Finished&);
template std::string encode(const SeriesHeader&);
template std::string encode(const SpectraHeader&);
template SeriesHeader decode_header(std::string_view);
template SpectraHeader decode_header(std::string_view);

}  // namespace pleat
