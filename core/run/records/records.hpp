#pragma once

#include <variant>

#include "model/observation_row.hpp"
#include "run/run_identity.hpp"
#include "search/pipeline.hpp"

namespace pleat {

/// Says that all of a run's work is in its journal.
struct Finished {};

/// Says which epoch of a stack the stages that follow it are of.
struct EpochStart {
  Count index = 0;
};

/// The model stage's record. Releases before 0.3.0 put the weights in it too.
struct Decisions {
  Subtraction subtraction;
  std::optional<Overview> overview;
  std::optional<Cleaning> cleaning;
};

/// What a journal holds. docs/developers/stored-formats.md describes each.
using JournalRecord = std::variant<RunIdentity, Cleaning, RoundTrial, Decisions, TrialResult,
                                   EpochStart, ObservationRow, Finished>;

/// For the kinds of JournalRecord, SeriesHeader and SpectraHeader.
template <typename T>
std::string encode(const T& value);

// These read what any release wrote. They throw an InputError if it is damaged or too new.
JournalRecord decode_journal_record(std::string_view bytes);
RunIdentity decode_identity(std::string_view bytes);
/// For SeriesHeader and SpectraHeader.
template <typename Header>
Header decode_header(std::string_view bytes);

/// Whether two encoded headers agree in every field that both have.
bool same_header(std::string_view first, std::string_view second);

}  // namespace pleat
